"""The arrays that the kernels work on.

Levels and volumes are double precision, because the volume balance rests on them. The rest is single,
because memory traffic limits a step. Fields that one loop reads together share a record.
"""

from typing import NamedTuple

import numpy as np

from thalweg.solver.jit import Array

# A cell's depth is its mean: the volume over the whole area.
CELL = np.dtype([("depth", "f4"), ("ux", "f4"), ("uy", "f4"), ("eddy_viscosity", "f4")], align=True)
FACE_FLOW = np.dtype([("velocity", "f4"), ("discharge", "f4")], align=True)  # along the face's normal
# The shear is the bed's, in Pa. Keeping powers spares each step their roots.
_PEAK_FIELDS = (
    "time",
    "speed",
    "speed_time",
    "unit_discharge",
    "discharge_depth",
    "shear_cubed",
    "froude_squared",
)
PEAK = np.dtype([("level", "f8"), *[(name, "f4") for name in _PEAK_FIELDS]], align=True)
# In seconds: when a cell was first flooded, when it last was, and how long it had been flooded before that.
# The first is NaN until then, and the second while it is not flooded.
FLOODING = np.dtype([(name, "f8") for name in ("arrival", "since", "duration")])
CLOCK = np.dtype(
    [
        ("time", "f8"),
        ("next_step", "f8"),
        ("last_step", "f8"),
        ("steps", "i8"),
        ("mean_depth", "f8"),
        ("first_volume", "f8"),
        ("volume_in", "f8"),
        ("volume_out", "f8"),
    ],
    align=True,
)

# What a cell's faces do to its momentum, summed over them.
FORCE = np.dtype(
    [
        ("x", "f4"),  # m4/s2: volume x acceleration
        ("y", "f4"),
        ("exchange", "f4"),  # m3/s: minus the force's derivative by the cell's own velocity
        ("mixing", "f4"),  # m3/s: the part of that from viscosity
        ("rise_x", "f4"),  # the right-hand side of the least-squares surface slope
        ("rise_y", "f4"),
    ],
    align=True,
)
# What a cell's faces carry, summed over them. The moment, over the cell's area, is its velocity.
BUDGET = np.dtype([("net_inflow", "f8"), ("moment_x", "f4"), ("moment_y", "f4")], align=True)
# What runoff needs of a cell's faces, gathered over them.
RUNOFF = np.dtype(
    [
        ("fall", "f4"),  # m: from its pool to its lowest outlet
        ("inflow", "f4"),  # m3/s
        ("outflow", "f4"),
        ("deepening", "f4"),  # m4/s: each inflow times the gain in mean depth across its face
        ("travel_x", "f4"),  # m4/s: each inflow times the offset from the centre that it came from
        ("travel_y", "f4"),
        ("reached", "f4"),  # the sum of the faces' `outlet`, as far as the pool reaches up to them
        ("stream_depth", "f4"),  # m: that of a stream in the next cell, over this one's lowest point
    ]
)
# A cell's velocity gradient, times its area: du/dx, dv/dy and du/dy + dv/dx.
STRAIN = np.dtype([("xx", "f4"), ("yy", "f4"), ("shear", "f4")], align=True)

# A face with water over its sill. With level changes dl and dr at its ends, its new velocity is
#     velocity + left_response dl - right_response dr
# and the volume that crosses it in the step is
#     carried + forward dl - backward dr.
_OPEN_FACE_FIELDS = ("velocity", "left_response", "right_response", "carried", "depth", "scaling")
OPEN_FACE = np.dtype([("face", "u4"), *[(name, "f4") for name in _OPEN_FACE_FIELDS]], align=True)
# Two cells' entries in each other's equations, in m2.
COUPLING = np.dtype([("left", "u4"), ("right", "u4"), ("forward", "f4"), ("backward", "f4")], align=True)

# Some open faces side by side, in the first-level cache, so that their arithmetic runs in SIMD.
BATCH_SIZE = 128
# Loops start and end on multiples of this, since the compiler may round a loop's odd tail differently.
SIMD_RUN = 64
_BATCH_FIELDS = (
    *("velocity", "across"),  # along the normal, and along the face
    *("over_left", "over_right", "over_sill"),  # levels above the sill; the last is the upwind one
    "rise",  # of the level, from left to right
    *("left_depth", "right_depth"),
    *("left_force", "right_force", "left_exchange", "right_exchange"),  # the cells' forces, per unit area
    *("left_velocity", "right_velocity"),  # the cells' own, along the normal
    *("left_share", "inverse_distance", "bed_step", "ridge", "n_squared"),
    "skew_slope",  # the part of rise x inverse_distance that is really along the face
    "skew_damping",  # the share of advection's rate at which a skewed face is drawn towards its cells
    "drive",  # m/s2 from surface slope, advection and viscosity
    "inertia",  # 1/s
    "constricts",  # 1 where a face's own velocity head counts: on a built mesh, with full momentum
    *("length", "drop", "fall"),  # with tables: the drop is the lowest ground's, from left to right
    "height",  # over the sill, at which the table is read
    *("area", "width", "perimeter"),  # as the table gives them
    *("depth", "wet_share", "radius"),  # flow area and top width over the face's length; hydraulic radius
    "resistance",  # 1/m: friction's deceleration over speed squared
    *("predicted", "mobility"),  # the new velocity if the levels hold; its derivative by `drive`, in s
    "crest_depth",  # the hydraulic depth at the upwind level
    *("left_influence", "right_influence"),  # 0 for the level below a free fall, and otherwise 1
    "scaling",  # how much of `velocity_within`'s scaling applies
    "celerity",  # m/s: the derivative of the flow along the normal, per unit length, by the upwind level
    "least_implicit",  # the share of that which is implicit however short the step
    *("sheet_share", "sheet_depth", "sheet_radius"),  # how far the water crosses as runoff, and its section
    *("ground_slope", "steepest", "relief", "deepest"),  # of the upwind SIDE
    "held_below",  # how far under the upwind pool its lowest outlet holds it back
    *("spread", "uncovered", "running"),  # shares: that pool's of its cell's area, and two from `sheets`
)
BATCH = np.dtype([(name, "f4", BATCH_SIZE) for name in _BATCH_FIELDS])


class CrossSlopes(NamedTuple):
    """The slope along face i is a weighted sum of the rises across the faces from `starts[i]` to the next."""

    starts: Array  # empty if no face has one
    faces: Array
    weights: Array


class Physics(NamedTuple):
    """A run's constants."""

    cell_n: Array
    face_n_squared: Array
    crest_roughnesses: Array  # width x n^2 of the embankment that each face lies on, or 0; empty with none
    eddy_coefficient: float
    smagorinsky_coefficient: float
    drying_depth: float  # m over a sill, within which a face is shut
    film_depth: float  # m: no result shows shallower water
    flood_depth: float  # m: deeper water counts towards arrival and duration
    max_step: float
    peaks_from: float  # the time from which the peaks are the answer; never, in a steady flow
    has_rain: bool
    inertial: bool  # or else the diffusion wave
    diffusive: Array  # whether each cell has the diffusion wave all the same; empty if none has
    cross_slopes: CrossSlopes


class Flow(NamedTuple):
    """The water in the cells and on the inner faces."""

    volume: Array  # m3
    level: Array  # m
    wet_area: Array  # m2, as last linearised; the same array as `System.storage`
    cells: Array  # CELL
    faces: Array  # FACE_FLOW, for each face
    trend: Array  # m/s: how fast the level moved in the last step
    lag: Array  # m: the level that was solved for, less the one that the volume gives
    drawdown: Array  # m: how far runoff stands below `level`, which is that of a pool of the same volume
    peaks: Array  # PEAK
    flooding: Array  # FLOODING
    clock: Array  # one CLOCK


class Scratch(NamedTuple):
    """What one step works out for each cell, and the next overwrites."""

    forces: Array  # FORCE
    budgets: Array  # BUDGET
    strains: Array  # STRAIN; empty with no Smagorinsky term
    runoff: Array  # RUNOFF; empty where no water is taken as runoff
    drags: Array  # 1/m: of piers and obstructions, as a face's `resistance`; empty with neither
    change: Array  # m: the step's unknown
    linearised_at: Array  # m: `change` when the storage was last linearised
    change_to_dry: Array  # m: the change that would leave the cell dry
    new_depth: Array
    active: Array  # room for the list of cells whose volume can change


class OpenFaces(NamedTuple):
    """Open faces, packed so that no loop visits dry ground."""

    details: Array  # OPEN_FACE
    couplings: Array  # COUPLING


# A run of cells, the faces that start from them, and their part of `Scratch.active`.
_BLOCK_FIELDS = ("number", "first_cell", "end_cell", "first_face", "end_face", "first_active", "end_active")
BLOCK = np.dtype([(name, "u8") for name in _BLOCK_FIELDS], align=True)


class Partition(NamedTuple):
    """One thread's part of the mesh: some neighbouring blocks.

    Faces between two blocks are the interface. The first thread does those, and the terms, while the others
    wait.
    """

    first_cell: np.uint64
    end_cell: np.uint64
    blocks: Array  # BLOCK
    interface_faces: Array
    inner: OpenFaces
    interface: OpenFaces
    batch: Array  # one BATCH
