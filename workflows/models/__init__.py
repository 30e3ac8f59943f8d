from workflows.models.checkpoints import Blob, Checkpoint, Write
from workflows.models.pauses import Pause
from workflows.models.runs import Heartbeat, Outline, Run, Step

__all__ = ["Blob", "Checkpoint", "Heartbeat", "Outline", "Pause", "Run", "Step", "Write"]
