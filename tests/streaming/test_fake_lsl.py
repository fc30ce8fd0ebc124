"""The fake LSL does what liblsl does, in all that the other tests rely on."""

from contextlib import suppress

import numpy as np
import pytest

from rtdecode.recordings.description import Channel, Description
from rtdecode.streaming import lsl
from support import unique, wait_until

pytestmark = pytest.mark.parametrize(
    "kind", ["fake", pytest.param("real", marks=pytest.mark.real_lsl)]
)


def connected(format, source_id):
    pylsl, name = lsl.library(), unique("stream")
    info = pylsl.StreamInfo(name, "EEG", 2, 100, format, source_id)
    channels = info.desc().append_child("channels")
    for label in ("a", "<b>"):
        channels.append_child("channel").append_child_value("label", label)
    outlet = pylsl.StreamOutlet(info)
    (found,) = wait_until(lambda: [s for s in pylsl.resolve_streams(0.1) if s.name() == name])
    assert (found.source_id(), outlet.have_consumers()) == (source_id, False)
    inlet = pylsl.StreamInlet(found, max_buflen=20, recover=True)
    described = Description.from_xml(inlet.info(60).as_xml())
    assert described == Description(name, "EEG", 100, (Channel("a"), Channel("<b>")), format)
    inlet.open_stream(60)
    assert outlet.wait_for_consumers(60)
    return outlet, inlet


def test_samples_arrive_in_the_streams_format_with_their_times(kind):
    for format, sent, received in [
        ("int16", [1, -2], np.array([1, -2], np.int16)),
        ("float32", [0.1, np.nan], np.array([0.1, np.nan], np.float32)),
        ("double64", [0.1, 2], np.array([0.1, 2])),
        ("string", ["µ", ""], np.array(["µ".encode(), b""], object)),
    ]:
        outlet, inlet = connected(format, "serial")
        assert inlet.pull_chunk(0.0, 5, min_samples=1, as_numpy=True)[0].shape == (0, 2)
        outlet.push_chunk([sent, sent], [5.0, np.nan])
        outlet.push_sample(sent, 3.0)
        samples, times = inlet.pull_chunk(60, 2, as_numpy=True)
        np.testing.assert_array_equal(samples, np.array([received, received]), strict=True)
        np.testing.assert_array_equal(times, [5, np.nan])
        assert inlet.pull_chunk(60, 5, min_samples=1, as_numpy=True)[1].tolist() == [3]


def test_the_end_of_a_source_is_an_error_only_if_it_has_no_id(kind):
    def is_lost(inlet):
        with suppress(lsl.library().util.LostError):
            inlet.pull_chunk(0.05, 1, as_numpy=True)
            return False
        return True

    waiting, lost = (connected("float32", source_id)[1] for source_id in ("serial", ""))
    wait_until(lambda: is_lost(lost))
    assert not is_lost(waiting)
