"""Sending to a mock: failures part-way, and answers that have no place in the project."""

import httpx
import pandas as pd
import polars as pl
import pytest

import crowdweave as cw
from crowdweave.cluster import job as job_on_cluster
from crowdweave.cluster import shuffle
from crowdweave.cluster.alone import alone
from crowdweave.sending import delivery
from tests.studio import studio as team
from tests.studio.studio import TEXT_FORM, result


@pytest.fixture
def project(studio):
    studio.label(address := studio.project(TEXT_FORM, team.texts(12)), team.noisy_text)
    return address


def failing(failure, at, is_stored):
    """Fail those of the posts that `at` numbers, before or after the server has stored them."""
    posts = []

    def mishap(request, serve):
        posts.extend([request] * (request.method == "POST"))
        if request.method != "POST" or len(posts) not in at:
            return serve()
        if is_stored:
            serve()
        if isinstance(failure, Exception):
            raise failure
        return httpx.Response(failure)

    return mishap


@pytest.fixture(params=["answers", "plan", "audit"])
def job(request, studio, project, monkeypatch):
    """A function that sends twelve things in four batches, and one that lists those that the server has."""
    monkeypatch.setattr(delivery, "MOST_IN_A_BATCH", 3)
    found, other = cw.aggregate(project, model="majority"), studio.project(TEXT_FORM)
    if request.param == "answers":
        return (
            lambda: cw.send(found, project),
            lambda: [own["task"] for task in studio.tasks(project) for own in task["predictions"]],
        )
    source = found if request.param == "plan" else cw.audit(found)
    items = (
        source.next(12)
        if source is not found
        else found.answers.select("task", "item", n_more=1, invite=pl.lit(["x"]), exclude=pl.lit(["y"]))
    )
    return lambda: cw.send(source, other, items=items), lambda: [
        own["data"]["item"] for own in studio.tasks(other)
    ]


@pytest.mark.parametrize(
    ("failure", "is_stored"), [(500, True), (502, False), (httpx.ReadError("cut"), True)]
)
def test_a_request_that_breaks_off_makes_no_duplicate(job, mock, failure, is_stored):
    send, stored = job
    mock.mishap = failing(failure, [2], is_stored)
    assert send().labels_kept == 12
    assert len(stored()) == len(set(stored())) == 12


def test_a_time_out_stops_and_a_second_run_adds_the_rest(job, mock):
    send, stored = job
    mock.mishap = failing(httpx.ReadTimeout("slow"), [2], is_stored=True)
    with pytest.raises(cw.CrowdweaveError, match=r"may still be storing.* 3 of 12"):
        send()
    assert (send().labels_kept, send().dropped) == (6, {"repeat": 12})
    assert len(stored()) == len(set(stored())) == 12


def test_only_our_own_predictions_are_changed_and_none_is_read_back(studio, project, mock):
    theirs = {"task": mock.tasks[0]["id"], "model_version": "theirs", "result": team.true_text({"number": 1})}
    studio.call("POST", "projects/1/import/predictions", [theirs])
    cw.send(found := cw.aggregate(project), project)
    assert cw.send(found.settle({str(theirs["task"]): "Mixed"}), project).labels_kept == 1
    first, ours = mock.tasks[0]["predictions"]
    assert first["result"] == theirs["result"]
    assert (ours["result"][0]["value"], ours["score"]) == ({"choices": ["Mixed"]}, 1)
    assert {*cw.read(project, include="predictions").workers} & {"theirs", "crowdweave"} == {"theirs"}


def test_a_tables_answers_go_by_their_text_and_in_the_forms_spelling(studio, mock):
    project, texts = studio.project(TEXT_FORM, team.texts(3)), [own["text"] for own in team.texts(4)]
    # Each id is that of another text's task.
    labels = {
        "task": "mood",
        "item": [2, 3, 1, 4],
        "worker": "a",
        "text": texts,
        "label": ["bad", "good", "odd", "bad"],
    }
    with pytest.warns(cw.CrowdweaveWarning) as said:
        receipt = cw.send(cw.aggregate(pl.DataFrame(labels)), project)
    assert receipt.dropped == {"unmatched answer": 1, "unfit answer": 1}
    assert "cannot give: 'odd'" in str(said[-1].message)
    chosen = [[own["result"][0]["value"]["choices"] for own in task["predictions"]] for task in mock.tasks]
    assert chosen == [[["Bad"]], [["Good"]], []]


def test_the_wrong_project_gets_nothing(studio, project, mock):
    found = cw.aggregate(project)
    images, others = studio.project(team.IMAGE_FORM), studio.project(TEXT_FORM, [{"text": "Another job"}])
    mock.tasks[-1]["id"] = mock.tasks[0]["id"]
    mock.requests.clear()
    for address, items in (images, None), (others, None), (images, cw.plan(found, 2, expert=True)):
        with pytest.raises(cw.CrowdweaveError, match="Nothing was sent"):
            cw.send(found, address, items=items)
    assert {request.method for request in mock.requests} == {"GET"}


def test_a_winner_goes_to_the_side_on_which_each_task_shows_it(studio):
    options = '<Choice value="A"/><Choice value="B"/><Choice value="Tie"/>'
    sides = '<Text name="a" value="$a"/><Text name="b" value="$b"/>'
    form = f'<View>{sides}<Choices name="best" toName="a">{options}</Choices></View>'
    project = studio.project(
        form, [{"a": "zebra", "b": "ant"}, {"a": "cat", "b": "dog"}, {"a": "ox", "b": "elk"}]
    )
    said = {"zebra": "A", "cat": "B", "ox": "Tie"}
    studio.label(project, lambda data, _: [result("best", "a", "choices", choices=[said[data["a"]]])])
    cw.send(cw.aggregate(project, kind="pair"), project)
    assert [own["best"]["choices"] for own in studio.predicted(project)] == [["A"], ["B"], ["Tie"]]


def test_an_item_is_planned_again_only_once_its_task_is_done(studio, project):
    second = studio.project(TEXT_FORM)
    found = cw.aggregate(project)
    items = cw.plan(found, 12, expert=True).sort("item").head(2)
    later = items.with_columns(exclude=pl.lit(["someone new"]))
    assert [cw.send(found, second, items=own).labels_kept for own in (items.head(1), items, later)] == [
        1,
        1,
        0,
    ]
    studio.label(second, team.true_text, [0])
    assert [cw.send(found, second, items=own).labels_kept for own in (items, later, later)] == [0, 2, 0]


def test_an_import_in_the_background_is_waited_for(studio, project, mock, pauses):
    found, states = cw.aggregate(project), ["created", "in_progress", "completed", "failed"]

    def mishap(request, serve):
        if "/imports/" in request.url.path:
            return httpx.Response(200, json={"status": states.pop(0), "error": "no room"})
        return httpx.Response(201, json={"import": 5}) if request.method == "POST" else serve()

    mock.mishap, plan = mishap, cw.plan(found, 2, expert=True)
    assert (cw.send(found, project, items=plan).labels_kept, len(pauses)) == (2, 2)
    with pytest.raises(cw.CrowdweaveError, match="no room"):
        cw.send(found, project, items=plan)


def test_predictions_that_the_server_passes_over_are_an_error(project, mock):
    found = cw.aggregate(project)
    mock.mishap = lambda request, serve: (
        serve() if request.method == "GET" else httpx.Response(201, json={"created": 9})
    )
    with pytest.raises(cw.CrowdweaveError, match="stored 9 of a batch of 12"):
        cw.send(found, project)


def test_an_audit_sends_only_what_it_handed_out_and_warns_among_the_workers(project):
    audit = cw.audit(found := cw.aggregate(project))
    with pytest.raises(cw.CrowdweaveError, match="has not handed out"):
        cw.send(audit, project, items=found.answers)
    with pytest.warns(cw.CrowdweaveWarning, match="counts as the reviewer"):
        assert [cw.send(audit, project, items=audit.next(n)).labels_kept for n in (2, 5)] == [2, 3]


def test_a_pandas_plan_with_whole_numbers_for_ids_is_sent(studio):
    rows = [
        (own["number"], name, own["text"], "Good" if name == "a" else "Bad")
        for own in team.texts(4)
        for name in "ab"
    ]
    found = cw.aggregate(pd.DataFrame(rows, columns=["item", "worker", "text", "label"]))
    assert (
        cw.send(found, project := studio.project(TEXT_FORM), items=cw.plan(found, 4, expert=True)).labels_kept
        == 4
    )
    assert sorted(task["data"]["item"] for task in studio.tasks(project)) == ["0", "1", "2", "3"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--send", "out"], "not the address"), (["-o", "http://127.0.0.1/projects/1"], "use --send")],
)
def test_a_misplaced_address_is_refused_before_any_work(cli, flags, cause):
    run = cli("aggregate", "missing.csv", *flags)
    assert (run.exit_code, cause in run.stderr) == (2, True)


def test_a_clusters_result_is_sent_as_one_machines(studio, project, tmp_path, monkeypatch):
    monkeypatch.setattr(job_on_cluster, "using", lambda client, run: alone(run))
    monkeypatch.setattr(shuffle, "BUCKET_ROWS", 10)
    tasks, other = studio.tasks(project), studio.project(TEXT_FORM)
    rows = [
        (
            "mood",
            own["id"],
            who,
            team.MOODS[0] if who == "c" else team.mood_of(own["data"]),
            own["data"]["text"],
        )
        for own in tasks
        for who in "abc"
    ]
    pl.DataFrame(rows, ["task", "item", "worker", "label", "text"], orient="row").write_parquet(
        path := tmp_path / "a.parquet"
    )
    found = cw.aggregate(path, client=object())
    cw.send(found, project)
    assert [own["mood"]["choices"] for own in studio.predicted(project)] == [[row[3]] for row in rows[::3]]
    plan = cw.plan(found, 2, expert=True, disputed=True)
    assert cw.send(found, other, items=plan).labels_kept == len(plan) > 0
    assert {own["data"]["text"] for own in studio.tasks(other)} == {
        row[4] for row in rows if row[1] in plan["item"]
    }
