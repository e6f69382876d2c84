"""Every tuned number of the engine, with its unit and reason.

A row that is a dictionary has a value for each dimension or preset. "Scale" is the typical width of the fixed
image, "sigma" a level's Gaussian smoothing, and "first, last" refers to the spline's levels.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple

Range = tuple[float, float]


class Round(NamedTuple):
    """Of the discrete search. Cells of `cell` voxels try shifts of up to `radius` cells. A shift's cost is
    pooled over `window` cells, and the winners are smoothed over `smoothing` cells. `resolution` is the
    voxels across the scale, and `brightness` weighs the images themselves beside their descriptor."""

    resolution: float
    cell: float
    radius: int
    window: float
    smoothing: float
    brightness: float = 0.5


class FlowSchedule(NamedTuple):
    """`iterations` run from the finest level up. The sigmas, in voxels of each level, are those of the
    correlation's `window`, of each step (`fluid`) and of the whole field after it (`elastic`). `direct`
    weighs plain differences of intensity, where the contrasts are the same."""

    iterations: tuple[int, ...]
    window: float
    fluid: float
    elastic: float
    direct: float


def _row(value: Any, unit: str, reason: str) -> Any:
    frozen = MappingProxyType(value) if isinstance(value, dict) else value
    return field(default_factory=lambda: frozen, metadata={"unit": unit, "reason": reason})


# fmt: off
@dataclass(frozen=True)
class Tuning:
    # Images
    window_tail: float = _row(0.001, "share of voxels", "Clipped at each end, so that metal and hot voxels cannot crowd out tissue")
    window_body: float = _row(0.02, "share of voxels", "Left out at each end to find the range of ordinary tissue")
    window_reach: float = _row(1.5, "ranges of tissue", "Values further from ordinary tissue are clipped however many there are")
    equaliser_floor: float = _row(0.05, "of the mean density", "Leaves rare intensities some room")
    voxel_sigma: float = _row(0.3, "voxels", "A voxel's own width")
    slice_sigma: float = _row(0.35, "slices", "The width of a slice and of interpolating between slices")
    spacing_per_sigma: float = _row(1.4, "sigmas", "A smoothed image loses nothing on a grid this coarse")
    least_coverage: float = _row(0.7, "share", "A smoothed voxel with less real data under it counts as missing")
    soft_loss: Range = _row((0.33, 0.42), "of the other's", "An image whose edges lose less when smoothed is blurred; noise makes one lose up to twice as much")
    thin_mask: Range = _row((0.3, 2), "share, voxels", "A mask of which erosion leaves less holds no edges, and is widened by this")
    # Field of view
    outline_voxels: Mapping[int, int] = _row({2: 256, 3: 80}, "along each axis", "Enough to tell a circle from a head")
    blank_tolerance: Mapping[int, float] = _row({2: 0.06, 3: 0}, "of the typical contrast", "Compression leaves a picture's surroundings uneven")
    least_cut: Mapping[int, Range] = _row({2: (1.3, 0.55), 3: (1.5, 0.4)}, "cross-sections: circle, plane", "Less of a body's outline lies on one")
    least_arc: float = _row(0.5, "of the outline", "Less of a head's outline lies on one circle")
    field_margin: float = _row(0.008, "of the width", "The rim is blended with the blank, or glows")
    island_contact: float = _row(0.04, "of the image's faces", "What touches more of them goes on beyond")
    stripped_tolerance: float = _row(0.2, "of the typical contrast", "Interpolation rings round a stripped edge")
    stripped_ratio: float = _row(0.65, "of the other image's body", "A smaller island was stripped")
    # Pyramid and samples
    levels: Mapping[str, int] = _row({"fast": 4, "default": 5, "accurate": 6, "paper": 3}, "levels", "More reach further, and take longer")
    last_sigma: Mapping[str, float] = _row({"fast": 0.55, "default": 0.55, "accurate": 0.45, "paper": 0.3}, "voxels", "Less lets noise and interpolation steer")
    resolution: Mapping[str, float] = _row({"fast": 260, "default": 400, "accurate": 480, "paper": 400}, "last sigmas per scale", "Bounds the work on large volumes")
    sharpness: Mapping[int, float] = _row({2: 1.4, 3: 1}, "divides the last sigma", "2D images afford more detail")
    first_resolution: float = _row(72, "first sigmas per scale", "More smoothing moves the edges of unlike contrasts apart")
    linear_samples: int = _row(8000, "samples", "Enough for six parameters; the affine stage takes twice as many")
    first_samples: int = _row(60_000, "samples", "Enough for the first level's grid")
    thinning_2d: Mapping[str, float] = _row({"fast": 3, "default": 4.5, "accurate": 4.5}, "divides the samples", "A 2D spline has fewer parameters")
    iterations_2d: Mapping[str, float] = _row({"fast": 1, "default": 1, "accurate": 1.6}, "factor", "A part of a slice can still be sliding when the usual number ends")
    last_iterations: Mapping[str, float] = _row({"fast": 1, "default": 0.5, "accurate": 1}, "share", "On fine 3D levels more samples pay better than more steps")
    samples_before_detail: float = _row(0.5, "share", "Fine detail looks at every voxel, so the last level needs fewer")
    lattice_points: float = _row(2.5, "per sample", "Leaves room to prefer edges")
    lines_per_voxel: float = _row(1.2, "lattice lines", "More would sample the same values again")
    histogram_lines: Mapping[str, float] = _row({"fast": 1.7, "default": 1.7, "accurate": 2.8}, "lattice lines per pixel", "On fine levels a small slice has too few pixels to fill many regions' bins")
    histogram_lines_height: float = _row(0.3, "of the pyramid", "The levels below this are those fine ones")
    edge_floor: float = _row(0.3, "of the mean gradient", "Leaves uniform areas some samples")
    # Pose search
    search_resolution: float = _row(48, "sigmas per scale", "Smooth enough that a rough pose scores")
    search_samples: int = _row(2500, "samples", "Enough to fill one small histogram")
    pose_bins: int = _row(20, "bins", "Few, so that few samples fill them")
    chance_information: float = _row(40.0, "nats", "About what unrelated samples score in that histogram")
    finalists: int = _row(4, "poses", "The best rough pose is not always the best once polished")
    loyalty: float = _row(1.08, "factor", "Another pose must score this much better to replace the given one")
    turn_doubt: float = _row(0.4, "share", "A head upside down matches nearly as well, so a half turn must score this much more")
    search_angle: Mapping[int, int] = _row({2: 20, 3: 32}, "degrees", "Between trial rotations; polishing captures about half of it")
    polishing: tuple[int, float, float] = _row((8, 16, 500), "steps; longest and shortest per scale", "Enough to rank the finalists")
    least_room: Range = _row((0.25, 0.18), "of its own width, of the other's", "With less room to slide, polishing finds a smaller image's place")
    slides: float = _row(14, "per width", "Polishing captures about half of their distance")
    reserve_score: float = _row(0.5, "of the winner's", "A given pose that scores this is a near rival")
    other_pose: float = _row(0.1, "scales", "Poses that move a corner less apart are the same start")
    picture_cells: float = _row(56, "across the smaller image", "Fewer merge vessels; more need more turns")
    picture_sigma: float = _row(0.3, "cells", "Of the edges whose directions are pooled in each cell")
    picture_zoom: float = _row(0.2, "logarithm", "Cameras differ in magnification, and sections shrink")
    reserve_match: Mapping[int, float] = _row({2: 0.3, 3: 0.27}, "edge match", "A result that matches better needs no second start")
    neighbour_match: float = _row(0.92, "of the neighbour's", "A frame that matches worse did not follow its neighbour")
    # Measures
    first_bins: int = _row(14, "bins", "Few bins and small regions reach further, and many bins see finer")
    samples_per_bin: float = _row(1.2, "samples", "Sizes a region: small enough to cancel bias, large enough to fill its histogram")
    least_region_samples: int = _row(300, "samples", "Fewer make a histogram of noise")
    psr_height: float = _row(0.35, "of the pyramid", "Above this PSR has the histogram beside it: ignoring polarity pairs smoothed edges with the wrong layer")
    psr_coarse_weight: float = _row(0.2, "factor", "On PSR's cost there; more outweighs the histogram")
    psr_coarse_samples: float = _row(0.35, "share", "In 3D it takes only these there, having little say")
    psr_repeats: int = _row(2, "runs of the middle level", "In 2D, parts still slide along their edges there, and the fine levels cannot bring them far")
    psr_floor: float = _row(0.1275, "c2 × mean response", "Smaller responses count as noise")
    psr_certainty: float = _row(0.92, "ρ²", "The most that one patch may explain of another, which limits its say")
    psr_freedom: Mapping[int, float] = _row({2: 2.0, 3: 3.5}, "values", "About how many independent ones a patch compares")
    psr_patches: int = _row(3000, "patches", "From each image; enough to learn the leading filters")
    correlation_floor: float = _row(1e-4, "variance", "Regions of plain noise have no say")
    correlation_certainty: Range = _row((0.999, 0.98), "ρ: global, local", "Limits the say of regions that match almost perfectly")
    correlation_samples: int = _row(60, "samples", "In a region of local correlation")
    mind: Range = _row((0.5, 0.1), "voxels, of the mean", "MIND's patch sigma, and the least variance, so that uniform regions are not amplified")
    entropy_images: Range = _row((0.7, 64), "voxels, bins", "ESSD's patch sigma and histogram")
    weber: Range = _row((0.6, 0.25), "voxels, intensity", "WLD's patch sigma, and what is added to the divisor, which is 0 in the background")
    # Splines and penalties
    cells: Mapping[int, tuple[float, float, float]] = _row({2: (12, 13, 13), 3: (10, 14, 16)}, "per scale: first, last, last if alike", "Only like contrasts can be trusted with a fine grid")
    least_cell: float = _row(4, "voxels", "A finer grid would fit noise")
    like_polarity: Range = _row((0.55, 0.75), "polarity", "Between these, contrasts go from unlike to like")
    stiffness: Mapping[int, Range] = _row({2: (0.015, 0.012), 3: (0.015, 0.015)}, "nats: first, last", "Weight of the roughness, for unlike contrasts and in 2D")
    like_stiffness: Range = _row((0.002, 0.004), "nats: first, last", "Sliding organs need a soft spline")
    first_stiffness: Mapping[str, float] = _row({"fast": 0.5, "default": 1.0, "accurate": 1.0}, "factor", "Few iterations need a softer start")
    order_weights: tuple[float, ...] = _row((0, 0.14, 6e-3, 5e-4), "scale as unit length", "Of the squared derivatives of each order in the roughness")
    slight_roughness: float = _row(0.02, "roughness", "Below this the stiffness rises no further")
    anchor: float = _row(1.0, "nats per scale²", "Holds the spline where the images say nothing")
    least_volume: float = _row(0.2, "Jacobian", "Cells compressed further are on their way to a fold")
    compression_weight: float = _row(2.0, "nats", "Stops them")
    least_jacobian: float = _row(0.04, "Jacobian", "Fold repair leaves room for dips between probes, and keeps inverses well behaved")
    strain_weight: float = _row(2.0, "nats", "Keeps the affine stage from imitating a warp")
    tether: float = _row(10.0, "nats × voxels²", "Samples that leave the moving image feel nothing; negligible except across a thin slab")
    guide_pull: float = _row(12.0, "nats per scale²", "Shared among the guides")
    guide_tolerance: float = _row(0.01, "scales", "A guide's pull grows no further, so that a misplaced one cannot drag far")
    guide_lead: float = _row(15, "factor", "Guides lead on the first level and yield later, being placed less exactly than images match")
    guide_linear: float = _row(0.3, "factor", "On their pull in the linear stages, which cannot meet them all")
    gross_miss: float = _row(0.05, "scales", "An estimate that misses the guides by more has the wrong pose")
    organ_miss: float = _row(0.25, "scales", "An organ can lie this far from its place in a body that is aligned")
    outline_noise: float = _row(0.12, "voxels", "Outlines that differ by less on average differ only in how they were sampled")
    outline_turn: float = _row(0.015, "scales", "Points that face opposite ways count as twice this apart, or thin parts would meet back to back")
    outline_points: tuple[int, int] = _row((4000, 11_000), "points: rough, fine", "Shared among the guiding structures")
    outline_stillness: float = _row(0.045, "scales", "Dense flow within about this of an outline is dropped")
    body_points: int = _row(1500, "points", "Shared among the rigid structures")
    body_pull: float = _row(30, "factor", "Leaves the last correction little to do")
    correction_nodes: Mapping[int, float] = _row({2: 128, 3: 48}, "per scale", "Guides that are closer together share their correction")
    rough_nodes: float = _row(32, "per scale", "Twice as fine as the spline that they replace")
    correction_reach: Range = _row((6, 12), "misses: landmarks, outlines", "The widest sigma of a miss's correction, so that a sloppy landmark moves little else")
    correction_progress: float = _row(0.97, "of the last step's misses", "Steps that leave more do not pay")
    correction_steps: int = _row(6, "steps", "The most for each sigma")
    # Optimiser
    memory: int = _row(8, "steps", "Of L-BFGS; a level takes few more")
    settling_steps: int = _row(2, "steps", "Plain ones that end a descent, so that rounding does not decide where")
    longest_step: float = _row(40, "per scale", "Longer steps jump to another minimum")
    shortest_step: float = _row(100, "per sigma", "Shorter steps change nothing")
    spline_trust: float = _row(0.005, "of the images' curvature", "Believing little of it lets well-matched parts carry their neighbours along")
    solver_steps: int = _row(8, "steps", "Of conjugate gradients in the preconditioner")
    solver_damping: float = _row(0.02, "of the mean curvature", "Bounds steps where the images say nothing")
    # Discrete search
    linear_loss: float = _row(0.03, "edge match", "Linear stages that lose more were misled; less is the price of a deformation yet to come")
    sure_match: Mapping[int, float] = _row({2: 0.35, 3: 0.45}, "edge match", "A descent that reaches this is in the right minimum")
    match_noise: float = _row(0.008, "edge match", "Results in one minimum differ by about this")
    consensus_reach: float = _row(0.05, "scales", "An attempt further from the best found another pose, and is not averaged with it")
    consensus_match: float = _row(0.55, "of the best", "An attempt that matches worse failed")
    fast_search: Round = _row(Round(70, 4, 3, 1.15, 0.8), "round", "Takes the place of both in that preset")
    attempt_rounds: Mapping[str, int] = _row({"fast": 1, "default": 1, "accurate": 3}, "of three attempts", "The mean of more 2D attempts has less of each one's noise")
    rough_shares: tuple[float, float, float] = _row((0.2, 0.45, 0.4), "of the samples, bins, iterations", "For each such attempt; more change the mean little")
    sharp_levels: Mapping[str, Any] = _row({"first_resolution": 200, "first_bins": 128, "anchor": 10}, "rows of this table", "These reach less far, but do not confuse layers that smoothing would merge")
    nearly_affine: Range = _row((0.01, 0.014), "scales: if the edges gain, if not", "2D attempts that agree on less deformation were fitting the images' differences")
    stiff_levels: Mapping[str, Any] = _row({"slight_roughness": 0.002}, "rows of this table", "For such a pair")
    search_2d: tuple[Round, ...] = _row((Round(256, 2, 9, 5, 5, 0),), "rounds", "Small cells keep thin layers apart")
    search_3d: tuple[Round, ...] = _row((Round(90, 4, 4, 1.15, 0.8), Round(90, 3, 3, 1.15, 0.8)), "rounds", "The first round reaches a fifth of the scale, and the second refines")
    search_gain: float = _row(0.1, "correlation", "Between aligned images a search gains less by overfitting")
    search_agreement: float = _row(0.48, "correlation", "Descriptors that agree less after it do not correspond")
    search_blur: float = _row(1.4, "voxels", "The finest detail that the descriptor sees")
    descriptor_sigma: float = _row(0.8, "voxels", "Pools the responses' energies")
    descriptor_floor: float = _row(1e-3, "of the mean contrast", "Faint structure counts as much as clear, as soft tissue in CT must")
    cell_sigma: float = _row(0.35, "cells", "Pools the descriptors")
    couplings: tuple[float, ...] = _row((0.0006, 0.002, 0.006, 0.02, 0.06, 0.2, 0.6), "cost per smoothing²", "Rising, they draw each cell's winner to its neighbours'")
    # Registration by edges
    edge_lead: float = _row(0.025, "edge match", "In 2D, several attempts by intensity gain less than this over one")
    edge_lag: float = _row(0.015, "edge match", "A pose by edges that is further behind the descent does not overtake it with a spline")
    edge_sigmas: Mapping[int, tuple[float, ...]] = _row({2: (0.005,), 3: (0.02, 0.01)}, "scales", "Of the linear levels; more smoothing leaves only shading")
    edge_search: Round = _row(Round(60, 3, 3, 5, 4, 0), "round", "Wide windows pool weak evidence")
    edge_stiffening: float = _row(10, "factor", "A softer spline follows speckle and streaks")
    edge_samples: Mapping[int, int] = _row({2: 40_000, 3: 60_000}, "samples", "Enough for a stiff spline")
    prices: Mapping[int, tuple[float, float, float]] = _row({2: (0.004, 0.002, 0.15), 3: (0.02, 0.01, 0.65)}, "edge match: linear, spline, per scale of deformation", "What each gains between images that were aligned")
    free_deformation: float = _row(0.005, "scales", "Less can do little harm, and the edges hardly show what it gains")
    restart_price: float = _row(0.045, "of the mismatch", "What a second run gains over a first by fitting the same differences further")
    price_doubt: tuple[Range, Range] = _row(((0.35, 0.62), (0.7, 0)), "edge matches; factors on the prices", "Images that match clearly were not fitted by chance")
    # Dense flow
    overlay_sigma: float = _row(0.5, "voxels", "Leaves little to alias")
    flow_resolution: float = _row(260, "voxels per scale", "The same, for thick slices and 2D")
    flow_voxels: Mapping[str, int] = _row({"fast": 1_000_000, "default": 5_000_000, "accurate": 8_000_000}, "voxels", "Bounds the work and the size of the result")
    flow: Mapping[int, FlowSchedule] = _row({2: FlowSchedule((5, 5, 5, 5), 1.5, 5, 1.5, 0), 3: FlowSchedule((6, 18, 20, 20), 1.5, 1.6, 0.55, 0.3)}, "schedules", "In 2D few pixels share a shift, so speckle needs a smoother, briefer flow")
    soft_flow: FlowSchedule = _row(FlowSchedule((20, 20), 2, 1.5, 0.6, 1), "the same", "Follows that in 2D, for shapes such as the cortex")
    flow_detail_gain: Mapping[int, float] = _row({2: 0.13, 3: 0.08}, "ρ", "Fitting speckle or noise gains less in the finest detail")
    flow_loss: Mapping[int, float] = _row({2: 0.01, 3: 0.2}, "of the edge match", "Flow that loses more took a difference of contrast for motion")
    flow_needless: float = _row(0.5, "edge match", "Unlike contrasts that match this well leave a cautious flow only their differences")
    empty_contrast: float = _row(0.06, "of the window", "Surroundings that vary less hold nothing to follow")
    flow_moved: tuple[float, float, float] = _row((2, 0.02, 0.1), "voxels, share of the nodes, ρ", "Where a small part moves far, as a heart does, the gain there counts, less this")
    flow_least_width: float = _row(12, "voxels per scale", "A coarser level holds nothing to correlate")
    flow_effort: Mapping[str, float] = _row({"fast": 0.5, "default": 1, "accurate": 2}, "multiplies the finest level's iterations", "The flow has not converged by its end. Above 1, the level before runs twice")
    flow_step: float = _row(2, "Gauss-Newton steps", "The curvature is summed over the axes, and so too large")
    flow_adaptation: Range = _row((0.7, 1.1), "factors", "On a node's step when it opposes the motion so far, and when it does not")
    flow_longest: float = _row(0.6, "voxels", "The gradient holds no further")
    flow_momentum: float = _row(0.6, "share", "Halves the iterations")
    flow_damping: float = _row(0.3, "of the mean curvature", "Shortens steps where the images say little")
    flow_purity: int = _row(12, "power of a window's share in the masks", "A window that reaches beyond them sees an edge that is not anatomy")
    flow_floor: float = _row(1e-4, "variance", "Windows of plain noise have no say")
    flow_gain: float = _row(0.08, "nats", "What flow gains between unlike contrasts by overfitting alone")
    contrast_window: float = _row(2.2, "voxels", "Of the correlation that tells like contrasts")
    least_correlation: float = _row(0.2, "ρ", "Below this, edges rise opposite ways too often for any flow")
    same_correlation: Range = _row((0.7, 0.85), "ρ", "Between these, contrasts go from similar to the same")
    same_histogram: Range = _row((0.07, 0.1), "histogram distance", "And back; this holds also where the anatomy differs")
    unlike_histogram: float = _row(0.3, "histogram distance", "Beyond this the modalities differ, and the method's own measure has the last word")
    large_deformation: Mapping[int, Range] = _row({2: (0.005, 0.04), 3: (0.037, 0.05)}, "scales", "Much coarse motion foretells much fine motion")
    widespread_flow: Range = _row((0.4, 0.6), "of the nodes", "Between these, flow goes from following one part to moving the whole")
    flow_edge_slope: float = _row(0.35, "mm per mm", "Shifts fade this steeply towards the edge, which keeps the stored spline's margin narrow")
    matched_window: float = _row(5, "voxels", "Of the correlation that tells where the spline has matched the detail")
    matched_correlation: Range = _row((0.5, 0.8), "ρ", "Between these, short shifts go from kept to dropped, since they could only overfit")
    long_flow: Range = _row((1.5, 3), "voxels", "Between these, shifts go from short to long")
    contrast_voxels: Mapping[int, float] = _row({2: 1, 3: 2}, "of the flow's", "Contrast is judged on voxels this large, where noise matters less")
    contrast_resolution: float = _row(48, "voxels per scale", "But on no fewer than this")
    # Fine detail
    detail_resolution: Mapping[int, float] = _row({2: 300, 3: 480}, "sigmas per scale", "Bounds the work")
    detail_cells: Mapping[int, float] = _row({2: 36, 3: 48}, "per scale", "Three times finer than the spline")
    detail_least_cell: float = _row(2.5, "voxels", "A smaller window holds too few values")
    detail_most_cells: int = _row(400_000, "cells", "Bounds the size of the result")
    detail_damping: Mapping[int, float] = _row({2: 0.3, 3: 0.05}, "ρ² × independent values", "What a shift of one sigma must gain")
    detail_steps: Mapping[int, int] = _row({2: 3, 3: 1}, "steps", "Of Gauss-Newton; volumes gain nothing from more")
    detail_band: float = _row(3.5, "sigmas", "Smoother shading is removed")
    detail_quiet: float = _row(0.02, "of the mean contrast", "Windows with less have little say")
    idle_flow: float = _row(0.05, "voxels, on average", "A flow that moved less has left the detail to be found")
    detail_same: float = _row(0.93, "ρ", "Volumes that correlate better have one contrast, and need no such test")
    detail_gain: Mapping[int, float] = _row({2: 0.011, 3: 0}, "nats", "Shifts that gain less in regional histograms followed a difference of contrast")
    # The papers, where they are silent; tuned on warps that docs/papers.md does not score
    li_levels: tuple[Range, ...] = _row(((1, 2), (0.7, 1), (0.5, 1)), "sigma in voxels, grid widening", "Three levels, as published")
    li_step_decay: float = _row(0.99, "per iteration", "With new samples for each iteration, the steps never shorten by themselves")
    li_smoothing: Range = _row((0, 0.12), "curvatures: constant, per energy", "The published weight is too slight to smooth the steps")
    zhu_levels: tuple[tuple[float, float, float, float], ...] = _row(((2, 5, 2.67, 4), (1.5, 3, 2, 4), (1.2, 2, 1.4, 4), (0.8, 1, 1, 1), (0.8, 0.6, 1, 1), (0.8, 0, 1, 1)), "voxels: image sigma, band sigma or 0 for none; grid widening; a band's factor on λ", "The paper gives no pyramid; the last level has its cost")
    zhu_band: tuple[float, float, float] = _row((2.5, 3, 0.3), "band sigmas: widest, surround; amplitude", "About an octave, at a contrast that suits the published λ")
    zhu_iterations: float = _row(0.3, "share", "More levels pay better than more steps")
    zhu_samples: int = _row(250, "per control point", "Enough for the levels before the last")
    zhu_spacing: float = _row(24, "voxels", "Nor a grid")
    zhu_smoothing: Range = _row((1, 3), "curvatures: constant, per energy", "As for Li et al.")
    zhu_rival_weights: Mapping[str, float] = _row({"mind": 2, "essd": 15, "wld": 3}, "multiplies λ", "The paper tunes each rival, whose cost has a range of its own")
    # Verdict
    least_overlap: float = _row(0.25, "share", "Less is too little to judge")
    least_match: Mapping[int, Range] = _row({2: (0.047, 0.13), 3: (0.06, 0.105)}, "edge match: affine, warped", "What a transform can line up of unrelated images")
    warp_sizes: Range = _row((0.022, 0.07), "scales: warped, much warped", "A larger warp lines up no more edges by chance, though it holds more regions in place")
    verdict_cuts: Mapping[int, int] = _row({2: 4, 3: 3}, "along each axis", "Smaller regions hold too few probes")
    least_held: tuple[float, ...] = _row((0.55, 0.78, 0.92), "of the edges: affine, warped, much warped", "Results of which less matches best in place were mostly wrong")
    clear_match: Range = _row((0.45, 0.4), "edge match, share of the median region's", "Images that correspond this clearly do so everywhere, at least this well")
    extreme_share: float = _row(0.05, "of the volume", "Dense flow crushes this much where two people differ")
    match_sigma: Mapping[int, float] = _row({2: 0.005, 3: 0.01}, "scales", "Finer detail may differ between well-aligned images")
    match_probes: int = _row(12_000, "points", "The edge match is then good to about 0.005")
    volume_range: Range = _row((0.1, 6.0), "Jacobian", "Tissue seldom changes more")
    mirror_rival: Range = _row((0.5, 0.6), "of the result's: pose score, edge match", "A mirror image that does worse is not worth more of the trial")
    mirror_trial: Mapping[str, int] = _row({"samples": 20_000, "iterations": 10}, "settings", "Enough to follow the large asymmetries")
    mirror_lead: float = _row(1.12, "factor on the edge match", "Two people match about as well in either hand")
    # Uncertainty
    uncertainty_nodes: Mapping[int, float] = _row({2: 128, 3: 56}, "per scale", "Finer than the spline")
    uncertainty_weights: tuple[float, ...] = _row((0.9, 1.8, 0.8), "of the miss, the mismatch, the strain", "Fitted to landmarks of lungs, heads and brain surgery")
    unseen_error: float = _row(0.02, "scales", "Added where only one image shows anything")
# fmt: on


_DEFAULT = Tuning()
_current: ContextVar[Tuning] = ContextVar("tuning")


def tuned() -> Tuning:
    return _current.get(_DEFAULT)


@contextmanager
def overridden(**changes: Any) -> Iterator[None]:
    """For benchmarks and recipes: what is built or run within this block uses other values for these rows."""
    token = _current.set(replace(tuned(), **changes))
    try:
        yield
    finally:
        _current.reset(token)
