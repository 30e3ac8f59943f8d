from workflows.models.batches import Batch, BatchRow, Layout, Upload
from workflows.models.checkpoints import Blob, Checkpoint, Write
from workflows.models.pauses import Pause
from workflows.models.runs import Heartbeat, Outline, Run, Step
from workflows.models.store import StoreItem

__all__ = [
    "Batch",
    "BatchRow",
    "Blob",
    "Checkpoint",
    "Heartbeat",
    "Layout",
    "Outline",
    "Pause",
    "Run",
    "Step",
    "StoreItem",
    "Upload",
    "Write",
]
