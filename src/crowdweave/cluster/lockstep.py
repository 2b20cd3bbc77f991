"""Let many pieces of straight-line code share their trips to a cluster.

Each runs on a thread of its own. Once all of them wait for the cluster, one trip serves them all.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

Serve = Callable[[Sequence[Any]], list[Any]]
"""Makes one trip, and answers each request."""

_MOST_THREADS = 256
_LISTEN_SECONDS = 0.1
_own = threading.local()


class _Waiting(NamedTuple):
    serve: Serve
    requests: Sequence[Any]
    answers: Future[list[Any]]


def served(serve: Serve, requests: Sequence[Any]) -> list[Any]:
    """Answer these requests: at once, or within `together` on the next trip."""
    if not hasattr(_own, "post"):
        return serve(requests)
    _own.post.put(waiting := _Waiting(serve, requests, Future()))
    return waiting.answers.result()


def together(calls: Sequence[Callable[[], Any]]) -> list[Any]:
    """Give what each call returns. Of several errors, the first call's is raised."""
    if len(calls) <= 1:
        return [call() for call in calls]
    post, ends = SimpleQueue[_Waiting | None](), [Future[Any]() for _ in calls]
    unstarted, waiting = zip(calls, ends, strict=True), list[_Waiting]()
    while True:
        fresh = list(islice(unstarted, _MOST_THREADS - len(waiting)))
        for call, end in fresh:
            threading.Thread(target=_run, args=(call, end, post), daemon=True).start()
        if not (n_running := len(waiting) + len(fresh)):
            return [end.result() for end in ends]
        waiting = []
        try:
            waiting.extend(filter(None, (_next(post) for _ in range(n_running))))
            _answer(waiting)
        except BaseException as error:
            for _, end in unstarted:
                end.cancel()
            threading.Thread(target=_fail, args=(error, waiting, post, ends), daemon=True).start()
            raise


def _run(call: Callable[[], Any], end: Future[Any], post: SimpleQueue[_Waiting | None]) -> None:
    _own.post = post
    try:
        end.set_result(call())
    except BaseException as error:
        end.set_exception(error)
    post.put(None)


def _next(post: SimpleQueue[_Waiting | None]) -> _Waiting | None:
    # A wait with no end is deaf to Ctrl-C.
    while True:
        try:
            return post.get(timeout=_LISTEN_SECONDS)
        except Empty:
            continue


def _answer(waiting: Sequence[_Waiting]) -> None:
    if waiting:
        answers = iter(served(waiting[0].serve, [request for own in waiting for request in own.requests]))
        for own in waiting:
            own.answers.set_result(list(islice(answers, len(own.requests))))


def _fail(
    error: BaseException,
    waiting: Sequence[_Waiting],
    post: SimpleQueue[_Waiting | None],
    ends: Sequence[Future[Any]],
) -> None:
    """End the threads that wait, and those that are still on their way to a trip."""
    for own in waiting:
        if not own.answers.done():
            own.answers.set_exception(error)
    while not all(end.done() for end in ends):
        if late := post.get():
            late.answers.set_exception(error)
