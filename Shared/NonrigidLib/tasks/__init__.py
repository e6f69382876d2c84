"""The long jobs. Each reads its nodes, computes on any thread, then stores its results."""

from .carrying import carrying
from .evaluation import Evaluation, Report
from .example import Example
from .exports import DisplacementFieldExport, InverseExport
from .filters import Representation, Training
from .inspection import Inspection
from .landmarks import computeTRE, storeLandmarkTable
from .registration import Registration
from .sequence import SequenceRegistration
from .summary import summarize
from .task import Control, Task

__all__ = [
    "Control",
    "DisplacementFieldExport",
    "Evaluation",
    "Example",
    "Inspection",
    "InverseExport",
    "Registration",
    "Report",
    "Representation",
    "SequenceRegistration",
    "Task",
    "Training",
    "carrying",
    "computeTRE",
    "storeLandmarkTable",
    "summarize",
]
