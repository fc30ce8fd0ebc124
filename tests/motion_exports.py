"""Writers of one trial in each tracker's layout.

Each takes a folder and {marker: (n, 3) in mm, NaN where unseen} at `RATE` from time 0. It returns
the file, and the options of `read_recording` that its layout needs.
"""

import json
import pickle

import ezc3d
import h5py
import numpy as np

RATE = 100


def write_rows(path, rows, delimiter=","):
    def cell(value):
        return value if isinstance(value, str) else "" if np.isnan(value) else f"{value:.9g}"

    path.write_text("".join(delimiter.join(map(cell, row)) + "\n" for row in rows), "utf-8")
    return path


def _columns(markers):
    values = np.hstack(list(markers.values()))
    return np.arange(len(values)), values


def _spread(names):
    return [cell for name in names for cell in (name, "", "")]


def plain(folder, markers):
    frames, values = _columns(markers)
    header = ["time", *(f"{name}_{axis} (cm)" for name in markers for axis in "xyz")]
    return write_rows(folder / "plain.csv", [header, *np.c_[frames / RATE, values / 10]]), {}


def motive(folder, markers):
    """The first is a rigid body, with a marker of its own that is both solved and measured."""
    frames, _ = _columns(markers)
    body, *others = markers
    turn, own = np.tile([0, 0.6, 0, 0.8], (len(frames), 1)), markers[body] / 1000 + 0.02
    stray = np.where(frames[:, None] == 3, own, np.nan)
    groups = [
        ("Rigid Body", body, "Rotation", "XYZW", turn),
        ("Rigid Body", body, "Position", "XYZ", markers[body] / 1000),
        ("Rigid Body", body, "Mean Marker Error", [""], 0 * turn[:, :1] + 2e-4),
        ("Rigid Body Marker", f"{body}:Marker1", "Position", "XYZ", own + 0.001),
        ("Rigid Body Marker", f"{body}:Marker1", "Marker Quality", [""], turn[:, 3:]),
        ("Marker", f"{body}:Marker1", "Position", "XYZ", own),
        *(("Marker", name, "Position", "XYZ", markers[name] / 1000) for name in others),
        ("Marker", "Unlabeled 1007", "Position", "XYZ", stray),
    ]
    settings = ["Format Version", "1.23", "Take Name", "reach", "Take Notes", ""]
    settings += ["Export Frame Rate", RATE, "Total Exported Frames", len(frames)]
    settings += ["Rotation Type", "Quaternion", "Length Units", "Meters"]
    rows = [
        settings,
        [],
        ["", "Type", *(g[0] for g in groups for _ in g[3])],
        ["", "Name", *(g[1] for g in groups for _ in g[3])],
        ["", "ID", *('"A4F3"' for g in groups for _ in g[3])],
        ["", "", *(g[2] for g in groups for _ in g[3])],
        ["Frame", "Time (Seconds)", *(axis for g in groups for axis in g[3])],
        *np.column_stack([frames, frames / RATE, *(g[4] for g in groups)]),
    ]
    return write_rows(folder / "motive.csv", rows), {}


def vicon(folder, markers, first=1):
    """With events, a force plate at twice the rate, and a model's angles and joint centre."""
    frames, values = _columns(markers)
    frames, n = frames + first, len(markers)
    plate = [[frame, sub, 2.5 * frame + sub] for frame in frames[:20] for sub in (0, 1)]
    trajectories = [list(row) for row in np.c_[frames, 0 * frames, values]]
    for row in trajectories:  # Nexus ends a row at its last value
        while np.isnan(row[-1]):
            row.pop()
    rows = [
        *(["Events"], [RATE], ["Subject", "Context", "Name", "Time (s)", "Description"]),
        *(["Anna", "Left", "Grasp", 1.25, "The hand closes"], []),
        *(["Devices"], [2 * RATE], ["", "", "Plate - Force"], ["Frame", "Sub Frame", "Fz"]),
        *(["", "", "N"], *plate, []),
        *(["Model Outputs"], [RATE], ["", "", *_spread(["Anna:LElbowAngles", "Anna:LEJC"])]),
        *(["Frame", "Sub Frame", *"XYZXYZ"], ["", "", *["deg"] * 3, *["mm"] * 3]),
        *([frame, 0, 10, 20, 30, 1, 2, 3] for frame in frames[:20]),
        [],
        *(["Trajectories"], [RATE], ["", "", *_spread(f"Anna:{name}" for name in markers)]),
        *(["Frame", "Sub Frame", *"XYZ" * n], ["", "", *["mm"] * 3 * n], *trajectories),
    ]
    return write_rows(folder / "vicon.csv", rows), {}


def vicon_tracker(folder, markers):
    frames, _ = _columns(markers)
    names = [cell for name in markers for cell in (f"Global Angle {name}:{name}", *[""] * 5)]
    values = [part for xyz in markers.values() for part in (0 * xyz + 0.1, xyz)]
    rows = [
        *(["Objects"], [RATE], ["", "", *names]),
        ["Frame", "Sub Frame", *["RX", "RY", "RZ", "TX", "TY", "TZ"] * len(markers)],
        ["", "", *(["rad"] * 3 + ["mm"] * 3) * len(markers)],
        *np.column_stack([frames + 1, 0 * frames, *values]),
    ]
    return write_rows(folder / "tracker.csv", rows), {}


def qualisys(folder, markers, headings=True, times=True, bodies=False):
    frames, _ = _columns(markers)
    kind = "BODIES" if bodies else "MARKERS"
    rows = [["FILE_VERSION", "2.0.0"], ["NO_OF_FRAMES", len(frames)], ["NO_OF_CAMERAS", 8]]
    rows += [[f"NO_OF_{kind}", len(markers)], ["FREQUENCY", RATE], ["DESCRIPTION", "--"]]
    rows += [["TIME_STAMP", "2020-01-01, 10:00:00.000", "77.5"]]
    rows += [["DATA_INCLUDED", "6D" if bodies else "3D"], ["EVENT", "Grasp", 126, 1.25]]
    rows += [["BODY_NAMES" if bodies else "MARKER_NAMES", *markers]]
    rest = ["Roll", "Pitch", "Yaw", "Residual", *(f"Rot[{i}]" for i in range(9)), ""]
    names, columns = (["Frame", "Time"], [frames + 1, frames / RATE]) if times else ([], [])
    for name, xyz in markers.items():
        names += [f"{name} X", "Y", "Z", *rest] if bodies else [f"{name} {a}" for a in "XYZ"]
        columns += [np.nan_to_num(xyz)]
        columns += [np.tile([0.5] * 13 + [np.nan], (len(xyz), 1))] if bodies else []
    rows += [names] if headings else []
    return write_rows(folder / "qualisys.tsv", [*rows, *np.column_stack(columns)], "\t"), {}


def qualisys_bare(folder, markers):
    return qualisys(folder, markers, headings=False, times=False)


def qualisys_without_headings(folder, markers):
    return qualisys(folder, markers, headings=False)


def qualisys_bodies(folder, markers):
    return qualisys(folder, markers, bodies=True)


def qualisys_bare_bodies(folder, markers):
    return qualisys(folder, markers, headings=False, times=False, bodies=True)


def trc(folder, markers):
    frames, values = _columns(markers)
    rows = [
        ["PathFileType", 4, "(X/Y/Z)", "reach.trc"],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units", "OrigDataRate"],
        [RATE, RATE, len(frames), len(markers), "m", RATE],
        ["Frame#", "Time", *_spread(markers)],
        ["", "", *(f"{axis}{i + 1}" for i in range(len(markers)) for axis in "XYZ")],
        [],
        *np.c_[frames + 1, frames / RATE, values / 1000],
    ]
    return write_rows(folder / "reach.trc", rows, "\t"), {}


def _rated(xyz, *ratings):
    """A tracker guesses where it does not see. Each rating is its values when seen and unseen."""
    unseen = np.isnan(xyz[:, 0])
    return np.column_stack(
        [np.nan_to_num(xyz, nan=-777), *(np.where(unseen, b, a) for a, b in ratings)]
    )


_FROM_VIDEO = {"motion_rate": RATE, "motion_unit": "mm"}
_COORDS = ("x", "y", "z", "likelihood")


def deeplabcut(folder, markers):
    frames, _ = _columns(markers)
    rows = [
        ["scorer", *["DLC_3D"] * 4 * len(markers)],
        ["bodyparts", *(name for name in markers for _ in _COORDS)],
        ["coords", *_COORDS * len(markers)],
        *np.column_stack([frames, *(_rated(xyz, (0.98, 0.05)) for xyz in markers.values())]),
    ]
    return write_rows(folder / "deeplabcut.csv", rows), _FROM_VIDEO


def deeplabcut_hdf5(folder, markers, pickled=None):
    """As pandas stores an appendable table."""
    values = np.hstack([_rated(xyz, (0.98, 0.05)) for xyz in markers.values()])
    rows = np.zeros(len(values), [("index", "i8"), ("values_block_0", "f8", values.shape[1:])])
    rows["index"], rows["values_block_0"] = np.arange(len(values)), values
    headings = [("DLC_3D", name, coordinate) for name in markers for coordinate in _COORDS]
    with h5py.File(folder / "deeplabcut.h5", "w") as file:
        group = file.create_group("df_with_missing")
        group.attrs["pandas_type"] = np.bytes_(b"frame_table")
        table = group.create_dataset("table", data=rows)
        table.attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(pickled or headings, 0))
    return folder / "deeplabcut.h5", _FROM_VIDEO


def anipose(folder, markers):
    frames, _ = _columns(markers)
    header = [f"{m}_{part}" for m in markers for part in ("x", "y", "z", "error", "ncams", "score")]
    header += [f"M_{i}{j}" for i in range(3) for j in range(3)] + [f"center_{i}" for i in range(3)]
    points = [_rated(xyz, (1.5, np.nan), (3, 1), (0.9, np.nan)) for xyz in markers.values()]
    axes = np.tile([*np.eye(3).ravel(), 0, 0, 0], (len(frames), 1))
    rows = [[*header, "fnum"], *np.column_stack([*points, axes, frames])]
    return write_rows(folder / "anipose.csv", rows), _FROM_VIDEO


def bids_motion(folder, markers):
    _, values = _columns(markers)
    stem = "sub-1_task-reach_tracksys-cameras"
    channels = [["name", "component", "type", "tracked_point", "units"]]
    channels += [[f"Cam_{m}_{i}", a, "POS", m, "m"] for m in markers for i, a in enumerate("xyz")]
    channels += [[f"hand_{axis}", axis, "ACCEL", "hand", "m/s^2"] for axis in "xyz"]
    write_rows(folder / f"{stem}_channels.tsv", channels, "\t")
    settings = {"SamplingFrequency": 99, "SamplingFrequencyEffective": RATE, "SpatialAxes": "ASR"}
    (folder / f"{stem}_motion.json").write_text(json.dumps(settings))
    rows = [["n/a" if np.isnan(v) else v for v in row] + [0.5] * 3 for row in values / 1000]
    return write_rows(folder / f"{stem}_motion.tsv", rows, "\t"), {}


def c3d(folder, markers, change=lambda file: None):
    file = ezc3d.c3d()
    for name, value in {"RATE": [RATE], "LABELS": list(markers), "UNITS": ["mm"]}.items():
        file["parameters"]["POINT"][name]["value"] = value
    xyz = np.stack(list(markers.values())).transpose(2, 0, 1)
    file["data"]["points"] = np.concatenate([xyz, np.ones_like(xyz[:1])])
    change(file)
    file.write(str(folder / "reach.c3d"))
    return folder / "reach.c3d", {}


LAYOUTS = (
    *(plain, motive, vicon, vicon_tracker, trc, deeplabcut, deeplabcut_hdf5, anipose, bids_motion),
    *(qualisys, qualisys_bare, qualisys_without_headings, qualisys_bodies, qualisys_bare_bodies),
    c3d,
)
