"""How the engine reaches the database: its threads, and SQL that is made once."""
