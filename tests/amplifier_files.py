"""Writers of amplifiers' formats, from their published layouts. All take counts."""

import json
import struct

import numpy as np


def write_edf(path, signals, onsets=None, annotations=b"", n_declared=None):
    """Each signal is (label, unit, (records, samples)), at 0.1 a count, in records of a second."""
    n_records = len(signals[0][2])
    specs = [(label, unit, counts.shape[1]) for label, unit, counts in signals]
    specs += [("EDF Annotations", "", 60)] if onsets else []
    fields = [(0, 8), ("X X X X", 80), ("Startdate X X X X", 80), ("01.01.85", 8), ("00.00.00", 8)]
    fields += [(256 * (len(specs) + 1), 8), ("EDF+D" if onsets else "", 44)]
    fields += [(n_declared or n_records, 8), (1, 8), (len(specs), 4)]
    rows = [(name, "", unit, -3000, 3000, -30000, 30000, "", n, "") for name, unit, n in specs]
    for column, width in zip(zip(*rows, strict=True), (16, 80, *[8] * 5, 80, 8, 32), strict=True):
        fields += [(value, width) for value in column]
    content = "".join(str(value).ljust(width) for value, width in fields).encode("latin-1")
    for record in range(n_records):
        content += b"".join(counts[record].astype("<i2").tobytes() for *_, counts in signals)
        if onsets:
            notes = f"+{onsets[record]}\x14\x14\0".encode() + (annotations if record == 0 else b"")
            content += notes.ljust(120, b"\0")
    path.write_bytes(content)
    return path


def write_bci2000(path, counts, states, parameters, dtype="int16"):
    """`states` has (bits, values) by name. They are packed with no padding between them."""
    lines, bits = ["[ State Vector Definition ] "], []
    for name, (n_bits, values) in states.items():
        lines.append(f"{name} {n_bits} 0 {len(bits) // 8} {len(bits) % 8}")
        bits += [(values >> i) & 1 for i in range(n_bits)]
    vectors = np.packbits(np.column_stack(bits).astype(np.uint8), axis=1, bitorder="little")
    lines += ["[ Parameter Definition ] ", *(f"Source:Signal {p} % % % // x" for p in parameters)]
    rest = "\r\n".join(lines) + "\r\n\r\n"
    first = "BCI2000V= 1.1 HeaderLen= {:6} SourceCh= {} StatevectorLen= {} DataFormat= {}\r\n"
    sizes = counts.shape[1], vectors.shape[1], dtype
    header = first.format(len(first.format(0, *sizes)) + len(rest), *sizes) + rest
    rows = np.hstack([np.ascontiguousarray(counts, dtype).view(np.uint8), vectors])
    path.write_bytes(header.encode() + rows.tobytes())
    return path


def write_blackrock(path, channels, packets, period=30):
    """Version 2.3. A channel is (label, unit, largest value), and a packet (seconds, counts)."""
    size = 314 + 66 * len(channels)
    content = b"NEURALCD" + struct.pack("<BBI16s256sII", 2, 3, size, b"", b"", period, 30000)
    content += struct.pack("<8HI", 2020, 1, 3, 1, 10, 0, 0, 0, len(channels))
    for number, (label, unit, largest) in enumerate(channels, start=1):
        content += struct.pack("<2sH16sBB", b"CC", number, label.encode(), 1, number)
        content += struct.pack("<4h16s20x", -32764, 32764, -largest, largest, unit.encode())
    for seconds, counts in packets:
        content += struct.pack("<BII", 1, round(seconds * 30000), len(counts))
        content += counts.astype("<i2").tobytes()
    path.write_bytes(content)
    return path


def write_blackrock_events(path, codes):
    """Version 2.3, with a packet from the digital port for each (seconds, code)."""
    content = b"NEURALEV" + struct.pack("<BBH4I", 2, 3, 1, 336 + 3 * 32, 104, 30000, 30000)
    content += struct.pack("<8H32s256sI", 2020, 1, 3, 1, 10, 0, 0, 0, b"", b"", 3)
    content += struct.pack("<8sHBBHHhhBBH8x", b"NEUEVWAV", 1, 1, 1, 250, 0, 0, -100, 0, 2, 48)
    content += struct.pack("<8sH16s6x", b"NEUEVLBL", 1, b"G1")
    content += struct.pack("<8sH22x", b"NEUEVFLT", 1)
    for seconds, code in codes:
        content += struct.pack("<IHBBH94x", round(seconds * 30000), 0, 1, 0, code)
    path.write_bytes(content)
    return path


def _qt_text(string):
    return struct.pack("<I", 2 * len(string)) + string.encode("utf-16-le")


def write_intan(path, rate, ticks, amplifier, analog, digital, n_thermometers=1):
    """Version 1.3, in blocks of 60 samples. `amplifier` has counts about 32,768 by name."""

    kinds = [(name, 0) for name in amplifier] + [("ADC-00", 3), ("DIN-00", 4)]
    content = struct.pack("<Ihhfh6fh2f", 0xC6912702, 1, 3, rate, 0, *[1.0] * 6, 0, 1000, 1000)
    content += 3 * _qt_text("") + struct.pack("<hhh", n_thermometers, 0, 1)
    content += (
        _qt_text("Port A") + _qt_text("A") + struct.pack("<hhh", 1, len(kinds), len(amplifier))
    )
    for number, (name, kind) in enumerate(kinds):
        native = name if kind else f"A-{number:03}"
        order = 0 if kind else number
        content += _qt_text(native) + _qt_text(name)
        content += struct.pack("<10h2f", order, order, kind, 1, order, 0, 0, 0, 0, 0, 0, 0)
    for start in range(0, len(ticks), 60):
        rows = slice(start, start + 60)
        content += ticks[rows].astype("<i4").tobytes()
        for signal in amplifier.values():
            content += signal[rows].astype("<u2").tobytes()
        content += (
            np.r_[[3700] * n_thermometers, analog[rows], digital[rows]].astype("<u2").tobytes()
        )
    path.write_bytes(content)
    return path


def write_intan_stimulator(path, rate, ticks, amplifier, analog, digital, saves_dc):
    """An .rhs file, in blocks of 128 samples. `digital` has the words of 16 inputs.

    Each port also lists a channel that is switched off, and one port is off altogether.
    """
    ports = {
        "A": [(f"A-{n:03}", name, n, 0, 1) for n, name in enumerate(amplifier)],
        "B": [],
        "ANALOG-IN": [("ANALOG-IN-1", "lever", 0, 3, 1)],
        "ANALOG-OUT": [("ANALOG-OUT-1", "ANALOG-OUT-1", 0, 4, 1)],
        "DIGITAL-IN": [("DIGITAL-IN-03", "DIGITAL-IN-03", 2, 5, 1)],
        "DIGITAL-OUT": [("DIGITAL-OUT-01", "DIGITAL-OUT-01", 0, 6, 1)],
    }
    content = struct.pack("<Ihhfh8f", 0xD69127AC, 3, 0, rate, 0, *[1.0] * 8)
    content += struct.pack("<h2fhh3f", 0, 1000, 1000, 0, 0, 1e-6, 1e-6, 0)
    content += _qt_text("a note") + 2 * struct.pack("<I", 0xFFFFFFFF)  # two null strings
    content += struct.pack("<hh", saves_dc, 14) + _qt_text("n/a") + struct.pack("<h", len(ports))
    for port, channels in ports.items():
        content += 2 * _qt_text(port) + struct.pack("<hhh", bool(channels), len(channels) + 1, 0)
        spare = [(f"{port}-off", "off", 15, channels[0][3], 0)] if channels else []
        for native, name, order, kind, is_on in channels + spare:
            content += _qt_text(native) + _qt_text(name)
            content += struct.pack("<11h2f", order, order, kind, is_on, order, *[0] * 8)
    dc_and_currents = [np.full(len(ticks), 512)] * len(amplifier) * (2 if saves_dc else 1)
    signals = [*amplifier.values(), *dc_and_currents, analog, analog[::-1], digital, 0 * digital]
    for start in range(0, len(ticks), 128):
        content += ticks[start : start + 128].astype("<i4").tobytes()
        content += np.array([signal[start : start + 128] for signal in signals], "<u2").tobytes()
    path.write_bytes(content)
    return path


def write_ripple(path, labels, packets):
    """An .nf3 file, at 2 kHz. A packet is (seconds, microvolts)."""
    content = b"NEUCDFLT" + struct.pack("<BBI272xII", 2, 2, 314 + 66 * len(labels), 15, 30000)
    content += struct.pack("<16xI", len(labels))
    for number, label in enumerate(labels, start=1):
        content += struct.pack(
            "<2sH16s2x4h16s20x", b"FC", number, label.encode(), 0, 0, 0, 0, b"uV"
        )
    for seconds, values in packets:
        content += struct.pack("<BII", 1, round(seconds * 30000), len(values))
        content += values.astype("<f4").tobytes()
    path.write_bytes(content)
    return path


def write_stamped_blackrock(path, labels, seconds, counts):
    """Version 3.0 at 1 kHz, with each sample stamped in nanoseconds since 1970."""
    content = b"BRSMPGRP" + struct.pack("<BBI272xII", 3, 0, 314 + 66 * len(labels), 30, 10**9)
    content += struct.pack("<16xI", len(labels))
    for label in labels:
        content += struct.pack("<4x16s2x4h16s20x", label.encode(), -4, 4, -1, 1, b"uV")
    for second, row in zip(seconds, counts, strict=True):
        content += struct.pack("<BQI", 1, 17 * 10**17 + round(second * 1e9), 1)
        content += row.astype("<i2").tobytes()
    path.write_bytes(content)
    return path


def write_open_ephys(folder, names, ticks, counts, edges, messages=()):
    """The binary format of version 0.6, at 1 kHz. An edge is (tick, a line or its negative)."""
    folder = folder / "Record Node 101/experiment1/recording1"
    signal, ttl, text = (
        folder / name for name in ("continuous/Board", "events/Board/TTL", "events/MessageCenter")
    )
    for each in (signal, ttl, text):
        each.mkdir(parents=True)
    counts.astype("<i2").tofile(signal / "continuous.dat")
    np.save(signal / "sample_numbers.npy", ticks.astype("<i8"))
    np.save(ttl / "sample_numbers.npy", np.array([tick for tick, _ in edges], "<i8"))
    np.save(ttl / "states.npy", np.array([line for _, line in edges], "<i2"))
    np.save(text / "sample_numbers.npy", np.array([tick for tick, _ in messages], "<i8"))
    np.save(text / "text.npy", np.array([words.encode() for _, words in messages], "S32"))
    channels = [
        {"channel_name": name, "units": "V", "bit_volts": 1e-4}
        if name.startswith("ADC")
        else {"channel_name": name, "units": "uV", "bit_volts": 0.195}
        for name in names
    ]
    events = {"Board/TTL/": "TTL", "MessageCenter/": "Messages"}
    structure = {
        "continuous": [{"folder_name": "Board/", "sample_rate": 1000, "channels": channels}],
        "events": [
            {"folder_name": place, "channel_name": name, "sample_rate": 1000}
            for place, name in events.items()
        ],
    }
    (folder / "structure.oebin").write_text(json.dumps(structure))
    return folder


def write_old_open_ephys(folder, ticks, counts, edges):
    """A .continuous file for each channel, at 1 kHz. `ticks` has one for each 1,024 samples."""
    text = "header.version = 0.4;header.date_created = 'x';header.sampleRate = 1000;"
    header = (text + "header.bitVolts = 0.195;").encode().ljust(1024)
    for number, own in enumerate(counts.T, start=1):
        records = (
            struct.pack("<qHH", tick, 1024, 0) + values.astype(">i2").tobytes() + bytes(10)
            for tick, values in zip(ticks, own.reshape(-1, 1024), strict=True)
        )
        (folder / f"100_CH{number}.continuous").write_bytes(header + b"".join(records))
    events = (struct.pack("<qh4BH", t, 0, 3, 100, line > 0, abs(line) - 1, 0) for t, line in edges)
    (folder / "all_channels.events").write_bytes(header + b"".join(events))


def write_tdt(folder, stores, onsets, epocs):
    """Stores of floats by name, at 1 kHz, in records of 100. An epoc is (seconds, value)."""
    began, notes, samples = 1.7e9, "", b""
    rows = [(10, 0, b"", 0, 0, 0.0, 0, 0, 0.0), (10, 0x8801, b"\1", 0, 0, began, 0, 0, 0.0)]
    for name, values in stores.items():
        fields = {"StoreName": name, "HeadName": name, "Enabled": 1, "CircType": 1, "StrobeMode": 0}
        fields |= {"NumChan": values.shape[1], "TankEvType": 0x8101, "NumPoints": 100}
        fields |= {"DataFormat": 0, "SampleFreq": 1000}
        notes += "".join(f"NAME={key};TYPE=T;VALUE={value};\n" for key, value in fields.items())
        notes += "[STOREHDRITEM]"
    for record, onset in enumerate(onsets):
        for name, values in stores.items():
            for channel, own in enumerate(values[100 * record :][:100].T, start=1):
                stamp = (began + onset, len(samples), 0, 1000.0)
                rows.append((110, 0x8101, name.encode(), channel, 0, *stamp))
                samples += own.astype("<f4").tobytes()
    for onset, value in epocs:
        bits = int(np.float64(value).view(np.int64))
        rows.insert(2, (10, 0x101, b"Cue/", 0, 0, began + onset, bits, 4, 0.0))
    rows.append((10, 0x8801, b"\2", 0, 0, began + onsets[-1] + 1, 0, 0, 0.0))
    (folder / "block.tsq").write_bytes(b"".join(struct.pack("<ii4sHHdqif", *row) for row in rows))
    (folder / "block.Tbk").write_text(notes + "[USERNOTEDELIMITER]")
    (folder / "block.tev").write_bytes(samples)
    (folder / "block.Tdx").touch()


def write_micromed(path, labels, counts, cuts, notes):
    """At 1 kHz and 0.1 µV a count, with no date. A cut is (tick, row), and a note (row, text)."""
    electrodes = b"".join(
        struct.pack("<2x6s6x5ih8xH", label.encode(), 0, 59999, 30000, -3000, 3000, 0, 1).ljust(128)
        for label in labels
    )
    zones = dict.fromkeys(
        [
            "ORDER",
            "LABCOD",
            "NOTE",
            "FLAGS",
            "TRONCA",
            "IMPED_B",
            "IMPED_E",
            "MONTAGE",
            "COMPRESS",
            "AVERAGE",
            "HISTORY",
            "DVIDEO",
            "EVENT A",
            "EVENT B",
            "TRIGGER",
        ],
        bytes(48),
    )
    zones["ORDER"], zones["LABCOD"] = np.arange(len(labels), dtype="<u2").tobytes(), electrodes
    zones["TRONCA"] = np.array([*cuts, (0, 0)], "<u4").tobytes()
    zones["NOTE"] = b"".join(struct.pack("<I40s", row, text.encode()) for row, text in notes)
    index, at = b"", 640
    for name, content in zones.items():
        index += struct.pack("<8sII", name.ljust(8).encode(), at, len(content))
        at += len(content)
    header = b"* MICROMED  Brain-Quick file *".ljust(138, b"\0")
    header += struct.pack("<I4H25xb", at, len(labels), 2 * len(labels), 1000, 2, 4) + index
    samples = (counts + 30000).astype("<u2").tobytes()
    path.write_bytes(header.ljust(640, b"\0") + b"".join(zones.values()) + samples)
    return path
