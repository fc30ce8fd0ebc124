"""Options that several commands share, declared once as the fields of a dataclass."""

import functools
import inspect
from collections.abc import Callable
from typing import Any


def with_option_group(command: Callable[..., None], name: str, group: type) -> Callable[..., None]:
    """Show typer the fields of `group` in place of any parameter `name` of the command."""
    own = dict(inspect.signature(command).parameters)
    if not own.pop(name, None):
        return command
    shared = inspect.signature(group).parameters

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        values = group(**{field: arguments.pop(field) for field in shared})
        command(**arguments, **{name: values})

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (own | dict(shared)).values()]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper
