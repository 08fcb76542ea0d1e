"""The dashboard shows what a watcher sees."""

from tests.support.waiting import until
from tests.support.watching import Watching


def test_a_new_watcher_and_the_button_show_what_it_sees(rig, site, monkeypatch):
    def shows(response, text):
        page = response.headers.get("location") or response.url
        until(lambda: text in site.owner.get(page).text)

    with Watching(rig, monkeypatch) as watching:
        watching.answer_checks()
        watching.append("<b>one</b>\n")
        form = {"kind": "message", "text": "Look:", "schedule": "file log"}
        shows(site.owner.post("/new", data=form), "&lt;b&gt;one")
        (job_id,) = rig.store.jobs.ids("default")
        assert "Check now" in site.owner.get(f"/jobs/{job_id}?check=gone").text
        watching.append("second line\n")
        shows(site.owner.post(f"/jobs/{job_id}/check"), "second line")
