from workflows.models.checkpoints import Blob, Checkpoint, Write
from workflows.models.pauses import Pause
from workflows.models.runs import Heartbeat, Run, Step

__all__ = ["Blob", "Checkpoint", "Heartbeat", "Pause", "Run", "Step", "Write"]
