"""What makes a method one that users call: its options become keywords, which editors and `help` show."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any, Protocol

from miner.progress import Progress, reporting


class Method[**Keywords, Result](Protocol):
    def __call__(
        self, frame: Any, progress: Progress | None = None, *args: Keywords.args, **kwargs: Keywords.kwargs
    ) -> Result: ...


def taking[Result, **Keywords, Chosen](
    options: Callable[Keywords, Chosen],
) -> Callable[[Callable[[Any, Chosen, Progress], Result]], Method[Keywords, Result]]:
    """Turn `method(frame, options, progress)` into `method(frame, progress=None, **keywords)`."""

    def decorate(method: Callable[[Any, Chosen, Progress], Result]) -> Method[Keywords, Result]:
        @wraps(method)
        def call(
            frame: Any, progress: Progress | None = None, *args: Keywords.args, **kwargs: Keywords.kwargs
        ) -> Result:
            chosen = options(*args, **kwargs)
            with reporting(progress) as report:
                return method(frame, chosen, report)

        return documented(options)(call)

    return decorate


def documented[Function: Callable[..., Any]](options: Any) -> Callable[[Function], Function]:
    """Name the fields of an options class in a function's signature and docstring, in place of its `**keywords`."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function, follow_wrapped=False)
        named = [p for p in signature.parameters.values() if p.kind == p.POSITIONAL_OR_KEYWORD]
        parameters = [*named, *inspect.signature(options).parameters.values()]
        returned = inspect.signature(function).return_annotation
        vars(function)["__signature__"] = inspect.Signature(parameters, return_annotation=returned)
        keywords = "".join(f"\n    {each.name}: {each.metadata['help']}" for each in fields(options))
        function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\nKeywords:{keywords}"
        return function

    return decorate
