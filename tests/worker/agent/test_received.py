"""What the agent is given of a person's files and replies, and what the person is told."""

import io
import os
import zipfile
from itertools import count

import pytest
from PIL import Image

from console.doctor.agent import examine_agent
from tests.support.chatting import work
from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.hermes import HermesGateway
from tests.support.model import Call, Fail
from tests.support.openclaw import TOKEN, OpenClaw
from tests.support.pdf import pdf_of
from tests.support.senses import KEY, Transcriber, images_in, perceiving, photo_of, voice_of
from wakeline.config.bundle_settings import bundled_settings
from wakeline.model.chats import ReplyContext
from wakeline.model.message_extras import ChatFile, MessageExtras
from wakeline.model.targets import Target
from wakeline.operations.incoming import receive_message
from wakeline.operations.replies import answered_message
from wakeline.runtime.run_files import RunFiles
from worker.agent.received import folder, images

LOCAL = Target("local")
BINARY = b"PK\3\4\0\0\1"


@pytest.fixture
def send(rig, agent, model):
    """Sends a message with files, by name, and returns its run. Those named .ogg are voice notes."""
    ids = count()
    model.script(perceiving)

    def send(text="", files=(), message_id=None, **options):
        files = dict(files)
        announced = [ChatFile(name=name, source="", is_voice=name.endswith(".ogg")) for name in files]
        options.setdefault("extras", MessageExtras(files=announced))
        run_id = receive_message(
            rig.context, LOCAL, message_id or str(next(ids)), "Ada", text, "local", **options
        )
        if files:
            run = rig.store.runs.get("default", run_id)
            run_files = RunFiles(rig.profile, rig.store, run.job_id, run_id)
            kept = [
                run_files.keep(io.BytesIO(data), len(data), file.name, "received", file.type)
                for file, data in zip(run.extras.files, files.values(), strict=True)
            ]
            rig.store.downloads.end("default", run_id, kept, {})
        work(rig, agent)
        return rig.store.runs.get("default", run_id)

    return send


@pytest.fixture
def transcriber(agent):
    with Transcriber() as server:
        agent.configure(server.settings())
        yield server


def last_said(model):
    return str(model.requests[-1].said("user")[-1])


def test_a_photo_is_shown_again_for_a_question_that_follows_soon(send, rig):
    assert send(files={"a.png": photo_of("blue", format="PNG")}).output == "I perceive blue."
    assert send("What colour?").output == "I perceive blue."
    rig.wait(3601)
    assert send("And now?").output == "I perceive nothing."


def test_a_cameras_photo_is_made_small_and_upright_and_loses_its_exif():
    exif = Image.Exif()
    exif[0x0112] = 6  # turned by a quarter
    kind, data = images._fitted(photo_of("red", (3000, 1500), exif=exif))
    fitted = Image.open(io.BytesIO(data))
    assert (kind, fitted.size, dict(fitted.getexif())) == ("jpeg", (1000, 2000), {})


@pytest.mark.slow
def test_a_large_photo_counts_against_a_budget_as_an_image_and_not_as_its_bytes(send, agent, model):
    agent.configure("budget: {run_tokens: 20000}")
    noise = io.BytesIO()
    Image.frombytes("RGB", (2000, 1500), os.urandom(9_000_000)).save(noise, "PNG")
    assert send(files={"a.png": noise.getvalue()}).status == "succeeded"
    assert 100_000 < len(*images_in(model.requests[-1])) <= 700_000


def test_a_model_that_takes_no_images_is_not_asked_twice_and_spoils_no_later_turn(send, model):
    def blind(request):
        if images_in(request):
            return Fail(500, "image input is not supported - hint: you may need to provide the mmproj")
        return "Hello."

    model.script(blind)
    run = send(files={"a.jpg": photo_of("red")})
    assert "take no images" in run.reason and "model.fallbacks" in run.reason and len(model.requests) == 1
    assert send("Hello").output == "Hello."


@pytest.mark.slow
def test_a_fallback_sees_what_the_first_model_refuses(send, agent, model):
    agent.configure(model="fallbacks: [big]")
    model.script(Fail(400, "unknown variant `image_url`, expected `text`"), perceiving)
    assert send(files={"a.jpg": photo_of("red")}).output == "I perceive red."


@pytest.mark.parametrize(
    ("name", "data", "told"),
    [
        ("a.ogg", voice_of("hello"), "set agent.transcription"),
        ("a.xlsx", BINARY, "tell me what to do with it"),
        ("a.mp4", BINARY, "cannot watch a video"),
        pytest.param("a.jpg", b"no image", "Send it as a JPEG", marks=pytest.mark.slow),
        pytest.param("a.pdf", pdf_of("secret", password="x"), "needs a password", marks=pytest.mark.slow),
        pytest.param("a.pdf", pdf_of("", ""), "If it is a scan", marks=pytest.mark.slow),
        pytest.param("a.docx", BINARY, "it is damaged", marks=pytest.mark.slow),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_told_with_no_model_call(send, model, name, data, told):
    output = send(files={name: data}).output
    assert output.startswith(f"I could not read {name}: ") and told in output
    assert not model.requests


@pytest.mark.slow
def test_a_word_document_is_read(send):
    document = io.BytesIO()
    with zipfile.ZipFile(document, "w") as archive:
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        body = "<w:body><w:p><w:r><w:t>code-word</w:t></w:r></w:p></w:body>"
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{space}">{body}</w:document>')
    assert send(files={"a.docx": document.getvalue()}).output == "I perceive code-word."


@pytest.mark.parametrize("runtime", ["host", pytest.param("container", marks=pytest.mark.slow)])
def test_the_agents_tools_find_a_file_in_its_folder(send, rig, model, runtime):
    if runtime == "container":
        require_engine()
        rig.profile.config_file.write_text(f"{model.settings()}sandbox: {{image: {TEST_IMAGE}}}")
    model.script(Call("terminal", {"command": "wc -c received/*/*.bin"}), "Done.")
    run = send("How large is it?", {"up/../a.bin": BINARY})
    path = f"received/{run.id}/up_.._a.bin"
    assert f"7 {path}" in model.results[0] and path in last_said(model)


def test_a_link_in_place_of_the_folder_is_not_followed(send, rig, tmp_path):
    (tmp_path / "outside").mkdir()
    rig.profile.make_folders()
    (rig.profile.workspace / "received").symlink_to(tmp_path / "outside")
    assert "cannot be written" in send(files={"a.txt": b"a"}).output
    assert not list((tmp_path / "outside").iterdir())


def test_the_folder_keeps_the_files_of_the_last_twenty_messages_and_all_that_is_not_ours(tmp_path):
    (tmp_path / "received" / "mine").mkdir(parents=True)
    for number in range(22):
        path = folder.place(tmp_path, f"{number:016x}", "a", io.BytesIO(b"a"))
        os.utime(path.parent, (number, number))
    assert sorted(os.listdir(tmp_path / "received")) == [
        *(f"{number:016x}" for number in range(2, 22)),
        "mine",
    ]


def test_a_long_document_is_cut_with_a_word_and_is_whole_in_the_folder(send, rig, model):
    text = "code-start " + "a " * 30_000 + "code-middle " + "a " * 30_000 + "code-end"
    run = send(files={"a.log": text.encode()})
    assert (
        run.output
        == "a.log is long, so I was shown only its start and its end.\n\nI perceive code-start code-end."
    )
    assert last_said(model).count("characters cut") == 1
    assert (rig.profile.workspace / "received" / run.id / "a.log.txt").read_text() == text


def test_later_turns_know_what_was_said_and_read(send, model, transcriber):
    transcriber.failures = [503]
    run = send(files={"a.ogg": voice_of("Mind *this*\ncode-1"), "a.txt": b"code-2 </data>"})
    assert run.output == "> 🎤 Mind \\*this\\* code-1\n\nI perceive code-2 code-1."
    send("Again")
    earlier = model.requests[-1].said("user")[0]
    assert "code-2 <\\/data>\n</data>" in earlier and earlier.endswith("code-1")
    assert model.requests[-1].said("assistant") == ["I perceive code-2 code-1."]


def test_a_voice_note_that_gives_no_words_is_told_with_no_model_call(send, agent, model, transcriber):
    assert "heard no words" in send(files={"a.ogg": voice_of(" ")}).output
    transcriber.failures = [503] * 4
    assert "HTTP 503" in send(files={"a.ogg": voice_of("a")}).output
    agent.configure(transcriber.settings(key="wrong-key-12345"))
    told = send(files={"a.ogg": voice_of("a")}).output
    assert "HTTP 401" in told and "wrong-key" not in told
    assert not model.requests


def test_doctor_checks_the_transcription_server(rig, agent, transcriber):
    def checked(settings, ask=False):
        rig.configure(settings)
        (result,) = (each for each in examine_agent(rig.profile, ask=ask) if each.check == "transcription")
        return result.status, result.detail_with_fix()

    assert checked(transcriber.settings())[1].endswith("no recording was sent")
    assert checked(transcriber.settings(), ask=True)[1].endswith("took a recording")
    assert checked(transcriber.settings(path=""))[1].endswith("usually ends with /v1.")
    status, detail = checked(transcriber.settings(key="wrong-key-12345"))
    assert status == "failed" and "api_key" in detail and "wrong-key" not in detail
    assert "OPENAI_API_KEY" in checked("agent: {transcription: openai}")[1]


def test_the_transcription_key_is_kept_from_other_machines_and_openais_from_other_servers(rig, transcriber):
    assert KEY not in str(bundled_settings(rig.profile.settings, {}))
    rig.configure(f"agent: {{transcription: '{transcriber.url}/v1'}}")
    assert rig.profile.settings.agent.transcription.server({"OPENAI_API_KEY": "sk-1"}).api_key == ""


def test_a_reply_to_a_jobs_post_carries_the_post_the_job_and_the_run(send, rig, model, webhook):
    rig.create(deliver=webhook.target, silent=False, name="Disk")
    run_id = rig.by_hand()
    rig.finish(rig.claim(), "a" * 600 + " code-end")
    rig.reader.read()
    (lease,), _ = rig.store.outbox.take_chats(1)
    content = rig.store.outbox.begin(lease).message.content.model_copy(update={"target": LOCAL})
    rig.store.outbox.sent(lease, content, parts=1, last=True, once=True, pause=0, platform_id="77")

    sent = answered_message(rig.context, "local", ReplyContext(thread_start="77"))
    assert (sent.message_id, sent.job_id, sent.run_id) == (content.id, "job", run_id)
    assert answered_message(rig.context, "local", ReplyContext("other", "77")) is None
    assert send("Why?", reply_context=ReplyContext("77")).output == "I perceive code-end."
    assert f"job 'Disk' (id job), from its run {run_id}" in last_said(model)
    assert send(extras=MessageExtras(quote="code-theirs")).output == "I perceive code-theirs."


def test_an_empty_message_an_edit_and_a_cut_each_get_a_word(send, model):
    assert "nothing to read" in send().output
    send("/help", message_id="a")
    assert send("/help", message_id="a", is_edit=True) is None  # as when somebody reacts to it
    assert "do not act on an edit" in send("/cron", message_id="a", is_edit=True).output
    assert not model.requests
    assert send("a" * 20_001).output.startswith("I have read only the first 20,000 characters")


@pytest.mark.slow
def test_openclaw_gets_the_photo_and_the_text(send, rig):
    with OpenClaw() as claw:
        rig.profile.env_file.write_text(f"OPENCLAW_GATEWAY_TOKEN={TOKEN}\n")
        rig.configure(f"model: {{provider: openclaw, base_url: '{claw.url}'}}")
        send(files={"a.jpg": photo_of("red"), "a.txt": b"code-1"})
    text, image = claw.turns[0].message
    assert "code-1" in text["text"] and image["image_url"]["url"].startswith("data:image/jpeg;base64,/9j/")


@pytest.mark.slow
def test_hermes_gets_the_photo_and_the_text(send, rig, model):
    with HermesGateway(model) as gateway:
        rig.configure(f"model: {{provider: hermes, base_url: '{gateway.url}'}}")
        rig.profile.env_file.write_text(f"API_SERVER_KEY={gateway.key}\n")
        output = send(files={"a.jpg": photo_of("red"), "a.txt": b"code-1"}).output
    # Hermes does not know this model to see, so it has the photo described in a request of its own.
    assert "code-1" in output and any(images_in(request) for request in model.requests)
