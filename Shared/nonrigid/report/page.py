"""The report's text and layout. Every name that a user chose passes through `escape`."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from ..api.result import Result
from ..errors import RegistrationError
from ..evaluation.evaluate import Evaluation
from ..evaluation.tre import TRE
from ..files.outputs import write_text
from ..files.paths import PathLike
from ..images.grid import Grid
from ..parallel import parallel_map
from ..settings import ABOUT
from ..version import VERSION
from . import pictures
from .drawings import convergence, deformed_grid, framed
from .planes import Plane, cut_planes
from .style import STYLE

MEAN_TOLERANCE, MAXIMUM_TOLERANCE = 2.0, 5.0  # in millimetres, after AAPM TG-132
_HEADLINES = {"ok": "Image checks passed", "warning": "Warning", "failed": "Failed"}


def check_report_format(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise RegistrationError(f"The report '{path}' is a web page: end its name with .html.")


def write_report(
    path: PathLike,
    evaluation: Evaluation,
    *,
    names: Mapping[str, str] | None = None,
    mean_tolerance: float = MEAN_TOLERANCE,
    maximum_tolerance: float = MAXIMUM_TOLERANCE,
) -> None:
    """Write one HTML file that loads nothing else.

    Parameters
    ----------
    evaluation
        From `evaluate`, with both images. If it was given a `Result`, convergence and settings are shown.
    names
        What to call the inputs, such as {"Fixed image": "planning CT"}.
    mean_tolerance, maximum_tolerance
        The landmark errors that are accepted, in millimetres.
    """
    check_report_format(path)
    fixed, moving = evaluation.fixed, evaluation.moving
    if fixed is None or moving is None:
        raise RegistrationError("A report shows both images: give the fixed and the moving one.")
    planes = cut_planes(fixed, moving, evaluation.transform, evaluation.fixed_mask)
    inputs = [*(names or {}).items(), ("Fixed grid", _size(fixed.grid)), ("Moving grid", _size(moving.grid))]
    tolerances = mean_tolerance, maximum_tolerance
    sections = [
        _verdict(evaluation),
        _tolerance_banner(evaluation.tre, *tolerances) if evaluation.tre else "",
        _banner("warning", "Warning", evaluation.stray_landmarks) if evaluation.stray_landmarks else "",
        _table([], inputs),
        _alignment(planes),
        _deformation(evaluation, planes),
        _landmarks(evaluation.tre_before, evaluation.tre, maximum_tolerance),
        _structures(evaluation),
        _run(evaluation.result) if evaluation.result else "",
    ]
    write_text(
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Registration report</title><style>{STYLE}</style></head><body><h1>Registration report</h1>\n"
        + "\n".join(sections)
        + f"\n<p>Made by NonrigidRegistration {VERSION}.</p></body></html>\n",
        path,
    )


def _size(grid: Grid) -> str:
    spacing = " × ".join(f"{step:.3g}" for step in grid.spacing[::-1])
    return f"{' × '.join(map(str, grid.shape[::-1]))} voxels of {spacing} mm"


def _banner(status: str, headline: str, text: str) -> str:
    return f'<div class="banner {status}"><b>{headline}.</b> {escape(text)}</div>'


def _verdict(evaluation: Evaluation) -> str:
    verdict = evaluation.verdict
    if verdict is None:
        return ""
    findings = " ".join(verdict.findings) or "They catch gross failures, and do not measure accuracy."
    figures = f"Overlap {verdict.overlap:.0%}, edge match {verdict.match:.2f}."
    banner = _banner(verdict.status, _HEADLINES[verdict.status], f"{figures} {findings}")
    if evaluation.result and evaluation.result.stopped_early:
        banner += _banner("warning", "Stopped early", "The registration did not run to its end.")
    return banner


def _tolerance_banner(tre: TRE, mean: float, maximum: float) -> str:
    text = (
        f"Mean error {tre.mean:.2f} mm (tolerance {mean:g}) and maximum {tre.maximum:.2f} mm "
        f"(tolerance {maximum:g}) over {len(tre.distances)} landmarks."
    )
    if not tre.independent:
        text += f" This is not independent: {tre.guided.sum()} of them also guided the registration."
    if not (tre.mean <= mean and tre.maximum <= maximum):
        return _banner("failed", "Landmarks outside tolerance", text)
    return _banner("ok" if tre.independent else "warning", "Landmarks within tolerance", text)


def _alignment(planes: list[Plane]) -> str:
    def row(plane: Plane) -> str:
        figures = [
            framed(plane, draw(plane.fixed, moving), f"{title} {time}")
            for title, draw in (("Checkerboard", pictures.checkerboard), ("Edges", pictures.edge_overlay))
            for time, moving in (("before", plane.before), ("after", plane.after))
        ]
        return (f"<h3>{plane.name}</h3>" if plane.name else "") + _row(figures)

    return (
        "<h2>Alignment</h2><p>Structures should run on across the squares, which alternate between the "
        "images. The orange edges of the moving image should follow the fixed image under them.</p>"
    ) + "".join(parallel_map(row, planes))


def _deformation(evaluation: Evaluation, planes: list[Plane]) -> str:
    found = evaluation.deformation
    if found is None:
        return ""
    rows = [
        ("Jacobian determinant", f"{found.jacobian_minimum:.3f} to {found.jacobian_maximum:.3f}"),
        ("Folded", f"{100 * found.folded_share:.3g}% of the voxels"),
        (
            "Displacement",
            f"mean {found.displacement_mean:.2f} mm, maximum {found.displacement_maximum:.2f} mm",
        ),
        (
            "Inverse round trip",
            f"mean {found.round_trip_mean:.4f} mm, maximum {found.round_trip_maximum:.4f} mm",
        ),
    ]
    grids = [framed(p, pictures.grey(0.6 * p.fixed), "Deformed grid", deformed_grid(p)) for p in planes]
    maps = [framed(p, pictures.jacobian_colours(p.jacobian), "Jacobian") for p in planes]
    ramp = f"linear-gradient(90deg, rgb{pictures.SHRUNK}, rgb{pictures.UNCHANGED}, rgb{pictures.GROWN})"
    return (
        f"<h2>Deformation</h2><p>Over the fixed {'mask' if evaluation.fixed_mask else 'image'}.</p>"
        + _table([], rows)
        + (_row(grids) + _row(maps) if len(planes) > 1 else _row(grids + maps))
        + "<p>The grid shows the bending within each plane, without the linear part. The Jacobian is the "
        f"volume in the moving image over that in the fixed image: {1 / pictures.JACOBIAN_RANGE:g} "
        f'<span class="key" style="width:9em;background:{ramp}"></span> {pictures.JACOBIAN_RANGE:g}, and '
        f'<span class="key" style="width:1em;background:rgb{pictures.FOLDED}"></span> where folded.</p>'
    )


def _landmarks(before: TRE | None, after: TRE | None, tolerance: float) -> str:
    if before is None or after is None:
        return ""
    summary = [
        (time, t.mean, t.sd, t.median, t.p95, t.maximum) for time, t in (("Before", before), ("After", after))
    ]
    rows = [
        (label + " (also guided)" * guided, first, last, "yes" if last <= tolerance else "no")
        for label, first, last, guided in zip(
            after.labels, before.distances, after.distances, after.guided.tolist()
        )
    ]
    left_out = escape(", ".join(after.pairs.left_out))
    return (
        "<h2>Landmarks</h2>"
        + _table(["Error (mm)", "Mean", "SD", "Median", "95th percentile", "Maximum"], summary)
        + _table(
            ["Landmark", "Before (mm)", "After (mm)", f"Within {tolerance:g} mm"],
            rows,
            after.distances > tolerance,
        )
        + (f"<p>Left out, for want of a placed partner: {left_out}.</p>" if left_out else "")
    )


def _structures(evaluation: Evaluation) -> str:
    if not evaluation.overlap:
        return ""
    rows = []
    for name, after in evaluation.overlap.items():
        before = evaluation.overlap_before.get(name)
        pairs = zip(dataclasses.astuple(before) if before else (None,) * 3, dataclasses.astuple(after))
        rows.append(
            [name, *(" → ".join("none" if v is None else f"{v:.2f}" for v in pair) for pair in pairs)]
        )
    header = ["Structure", "Dice", "Mean surface distance (mm)", "95th percentile (mm)"]
    return "<h2>Structures</h2><p>Before → after.</p>" + _table(header, rows)


def _run(result: Result) -> str:
    settings = dataclasses.asdict(result.settings)
    used = {name: value for name, value in settings.items() if result.settings.method in ABOUT[name].methods}
    options = [
        f"--{'no-' * (value is False)}{name.replace('_', '-')}"
        + ("" if isinstance(value, bool) else f" {value}")
        for name, value in used.items()
    ]
    keywords = ", ".join(f"{name}={value!r}" for name, value in used.items())
    return (
        "<h2>Decisions</h2>"
        + _table([], [[str(decision)] for decision in result.decisions] or [["None were made."]])
        + f"<h2>Convergence</h2><p>The cost on each level. The run took {result.seconds:.1f} s.</p>"
        + _row(convergence(stage) for stage in result.history if stage.costs)
        + "<h2>Settings</h2><p>With the same images, and any masks, start, guides and filters, either of "
        f"these repeats the run.</p><pre>nonrigid register FIXED MOVING {escape(' '.join(options))}</pre>"
        f"<pre>nonrigid.register(fixed, moving, {escape(keywords)})</pre>"
    )


def _row(figures: Iterable[str]) -> str:
    return f'<div class="row">{"".join(figures)}</div>'


def _table(header: Sequence[str], rows: Sequence[Sequence[object]], failed: Iterable[bool] = ()) -> str:
    """A table with a header holds figures, which are set flush right."""
    marked = {k for k, mark in enumerate(failed) if mark}
    lines = ["<tr>" + "".join(f"<th>{title}</th>" for title in header) + "</tr>"] if header else []
    for k, row in enumerate(rows):
        cells = "".join(f"<td>{f'{c:.2f}' if isinstance(c, float) else escape(str(c))}</td>" for c in row)
        lines.append(('<tr class="failed">' if k in marked else "<tr>") + cells + "</tr>")
    return ('<table class="figures">' if header else "<table>") + "".join(lines) + "</table>"
