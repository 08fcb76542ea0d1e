"""Shows in a chat what a watcher sees."""

from wakeline.model.jobs import StoredJob
from wakeline.model.watch_view import WatchView
from wakeline.operations import watch_views
from wakeline.slash.request import Request

_MAX_LINES = 10


def check(request: Request, stored: StoredJob) -> str:
    view = watch_views.check_now(request.context, stored.job, watch_views.SHORT_WAIT_SECONDS)
    return _in_words(request, view, with_verdict=True)


def view_of_saved(request: Request, stored: StoredJob) -> list[str]:
    """The lines that the confirmation of a new job gains if the job is a watcher."""
    view = watch_views.view_of_saved(request.context, stored)
    if view is None:
        return []
    return [_in_words(request, view, with_verdict=False)]


def _in_words(request: Request, view: WatchView, *, with_verdict: bool) -> str:
    text = view.in_words(_MAX_LINES, with_verdict=with_verdict)
    if view.status == "pending":
        text += f" A chat cannot wait longer, so use the dashboard or `wakeline cron check {view.job_id}`."
    # Others may read the chat, so a file is named only by its place in the home.
    return text.replace(f"{request.context.profile.home.root}/", "")
