"""What the desk is set to do: who may change it, and changes that must wait."""
