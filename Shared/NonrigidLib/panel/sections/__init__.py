"""The sections of the panel, one a file."""

from .advanced import AdvancedSection
from .landmarks import LandmarkSection
from .outputs import OutputSection
from .quality import QualitySection
from .register import RegisterSection
from .result import ResultSection
from .sequence import SequenceSection
from .stages import StageSection
from .steering import SteeringSection


def sectionClasses(methodSections: dict[str, type]) -> dict[str, type]:
    """From top to bottom."""
    return {
        "register": RegisterSection,
        "stages": StageSection,
        "steering": SteeringSection,
        **methodSections,
        "advanced": AdvancedSection,
        "result": ResultSection,
        "landmarks": LandmarkSection,
        "quality": QualitySection,
        "outputs": OutputSection,
        "sequence": SequenceSection,
    }
