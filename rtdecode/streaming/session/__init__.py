"""One session: a source, an optional decoder, and observers, steered by one queue of commands.

Monitoring, recording, live decoding, a replay and a task are all a `Session`. Its names are
imported when they are first used, because a window needs only the commands and the states.
"""

from typing import TYPE_CHECKING

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"session": ["Outputs", "Session"]}
)

if TYPE_CHECKING:
    from rtdecode.streaming.session.session import Outputs as Outputs
    from rtdecode.streaming.session.session import Session as Session
