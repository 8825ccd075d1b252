"""A small project in text: a sloping channel of 4 x 2 cells, each 10 by 5, with two materials.

11--12--13--14--15
 6---7---8---9--10     inlet on the left, exit on the right, a monitor line through 3, 8 and 13
 1---2---3---4---5
"""

HYDRO = """SRHHYDRO 30
Case "reach"
Description "A test's reach"
RunType FLOW
ModelTemp OFF
UnsteadyOutput UNSTEADY
SimTime 0.0 2.0 1.5
TurbulenceModel PARABOLIC
ParabolicTurbulence 0.6
InitCondOption DRY
Grid "mesh.srhgeom"
HydroMat "mesh.srhmat"
MonitorPtFile "mesh.srhmpoint"
OutputFormat XMDFC SI
OutputOption 1
OutputInterval 0.5
ManningsN 0 0.02
ManningsN 1 0.030
ManningsN 2 0.060
BC 1 INLET-Q
BC 2 EXIT-H
BC 3 MONITORING
IQParams 1 12.5 SI CONVEYANCE
EWSParamsC 2 3.25 SI C
"""

SIF = """// Simulation Description (not used by SRH):
A test's reach
// Solver Selection (FLOW MOBile DIFF SED_DIFF ...)
flow
// Monitor-Point-Info: NPOINT
1
// Monitor Point Coordinates: x1 y1 x2 y2 ...
15 2.5
// Steady-or-Unsteady (STEADY/UNS)
uns
// Time Parameters: T_Start(hr) T_end(hr) Dt(s) [Dt_max(s) CFL]
0 1.5 2
// Turbulence-Model
para
// A_TURB for the PARA Model (0.05 to 1.0)
0.6
// Mesh-Unit (FOOT METER INCH MM MILE KM GSCALE)
meter
// Mesh FILE_NAME and FORMAT(SMS...)
mesh.srhgeom srhgeom
// Initial Flow Condition Setup Option (DRY RST AUTO ZONAL Vary_WSE/Vary_WD)
dry
// Manning Coefficient n Input Options: SPATIAL or SPATIAL VEG GRAIN for 2D Model
VARY NONE D90
// Number of Material Types in 2D Mesh File
   2
// Manning Coefficient in each mesh zone: a real value or a WD~n file name or Landuse
0.030
0.060
// Any-Special-Modeling-Options? (0/1=no/yes)
0
// Boundary Type (INLET-Q EXIT-H etc)
inlet-q
// Boundary Values (Q W QS TEM H_rough etc)
12.5 si
// Boundary Type (INLET-Q EXIT-H etc)
exit-h
// Boundary Values (Q W QS TEM H_rough etc)
3.25 si
// Boundary Type (INLET-Q EXIT-H etc)
monitor
// Wall-Roughess-Height-Specification (empty-line=DONE)

// Any In-Stream Flow Obstructions? (empty-line or 0 = NO)

// Results-Output-Format-and-Unit(SRHC/TEC/SRHN/XMDF/XMDFC/VTK;SI/EN) + Optional STL FACE
XMDFC SI
// Intermediate Result Output Control: INTERVAL(hour) OR List of T1 T2 ...  EMPTY means the end
0.5
"""

GEOM = "".join(
    [
        'SRHGEOM 30\nName "reach"\n\nGridUnit "METER"\n',
        *(f"Elem {id} {n} {n + 1} {n + 6} {n + 5}\n" for id, n in enumerate([1, 2, 3, 4, 6, 7, 8, 9], 1)),
        *(f"Node {n + 1} {n % 5 * 10} {n // 5 * 5} {2 - n % 5 / 2}\n" for n in range(15)),
        "NodeString 1 11 6 1\nNodeString 2 5 10\n 15\nNodeString 3 3 8 13\n",
    ]
)

MAT = """SRHMAT 30
NMaterials 3
MatName 1 "main channel"
MatName 2 "bank"
Material 1 1 2
 3 4
Material 2 5 6 7 8
"""

FILES = {
    "reach.srhhydro": HYDRO,
    "reach_SIF.dat": SIF,
    "mesh.srhgeom": GEOM,
    "mesh.srhmat": MAT,
    "mesh.srhmpoint": "SRHMON 30\nNUMMONITORPTS 1\nmonitorpt 1 15 2.5\n",
    "flood.xys": 'XYS 1 3 "flood"\n0 10\n0.5 40.5\n2 10\n',
    "rating.xys": "Rating_Curve 1\n0 1\n50 3.5\n",
}


def build(folder, *changes, control="reach.srhhydro"):
    """Write the project with each (old, new) text replaced wherever it occurs, and give its control file."""
    files = dict(FILES)
    for old, new in changes:
        assert any(old in text for text in files.values()), old
        files = {name: text.replace(old, new) for name, text in files.items()}
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode(errors="surrogateescape"))
    return folder / control


def adding(cards):
    """The change that puts `cards` on line 25, at the end of the deck."""
    return "EWSParamsC 2 3.25 SI C\n", f"EWSParamsC 2 3.25 SI C\n{cards}\n"


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def meaning(case):
    """All that a run depends on, in a form that can be compared."""
    return {
        "corners": case.mesh.nodes[case.mesh.cells].round(9).tolist(),
        "bed": case.mesh.bed.round(9).tolist(),
        "n": case.manning_n.tolist(),
        "boundaries": [(case.mesh.nodes[b.nodes].round(9).tolist(), b.condition) for b in case.boundaries],
        "lines": [case.mesh.nodes[line.nodes].round(9).tolist() for line in case.monitor_lines],
        "rest": (case.settings, case.start, case.units, case.monitor_points, case.unsupported),
    }
