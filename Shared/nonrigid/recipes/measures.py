"""Every measure, by the name that `method` gives it."""

from ..measures.correlation import Correlation
from ..measures.entropy_images import EntropyImages
from ..measures.histogram import Binning
from ..measures.jensen_arimoto import JensenArimoto
from ..measures.measure import Measure
from ..measures.mind import MIND
from ..measures.mutual_information import MutualInformation
from ..measures.normalised_information import NormalisedInformation
from ..measures.pcanet import PCANet
from ..measures.weber import WeberDescriptor
from ..settings import Settings
from ..tuning import tuned


def named_measure(settings: Settings, binning: Binning, psr: Measure, in_nats: bool) -> Measure:
    return {
        "ja": JensenArimoto(binning, settings.alpha),
        "mi": MutualInformation(binning),
        "ncc": Correlation(in_nats),
        "lncc": Correlation(in_nats, local=True),
        "psr": psr,
        "nmi": NormalisedInformation(binning, in_nats),
        "mind": MIND(in_nats),
        "essd": EntropyImages(in_nats),
        "wld": WeberDescriptor(in_nats),
    }[settings.method]


def pose_measure() -> Measure:
    """What finds the rough pose for every method: one joint histogram, which no rotation or scale affects."""
    return JensenArimoto(Binning(tuned().pose_bins), Settings.alpha)


def pcanet(settings: Settings) -> PCANet:
    return PCANet(settings.patch_size, settings.first_filters, settings.second_filters, settings.seed)
