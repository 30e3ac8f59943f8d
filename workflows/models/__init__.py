from workflows.models.batches import Batch, BatchRow, Layout, Upload
from workflows.models.checkpoints import Blob, Checkpoint, Write
from workflows.models.pauses import Pause
from workflows.models.runs import Heartbeat, Outline, Run, Step
from workflows.models.store import StoreItem
from workflows.models.threads import StreamPart, Thread, ThreadRun, ThreadTag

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
    "StreamPart",
    "Thread",
    "ThreadRun",
    "ThreadTag",
    "Upload",
    "Write",
]
