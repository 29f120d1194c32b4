import http.client
import io
import json
import time
import zipfile
from urllib.parse import unquote

import av
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps

from unmurk import calibrate
from unmurk.media.metadata.profiles import DISPLAY_P3, profile_for
from unmurk.media.photo import Photo, read_photo, write_photo
from unmurk.web.uploads import CHUNK_BYTES, MAX_BYTES

ADJUSTED = {"strength": 0.8, "warmth": 0.3, "grey": "40,120,140"}
ADJUSTED_OPTIONS = ["--strength", 0.8, "--warmth", 0.3, "--grey", 40, 120, 140]


def add(client, path, name=None):
    return client.post("/api/files", params={"name": name or path.name}, content=path.read_bytes()).json()["key"]


def patiently(client, path, **query):
    while (response := client.get(path, params=query)).status_code == 202:
        pass
    return response


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def export(client, files, **options):
    path = "/api/exports/" + client.post("/api/exports", json={"files": files, **options}).json()["key"]
    eventually(lambda: client.get(path).json()["finished"])
    return client.get(path).json(), client.get(f"{path}/file")


def seen(content, size=None):
    picture = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB")
    return np.asarray(picture.resize(size or picture.size, Image.Resampling.BOX), float)


@pytest.mark.parametrize("name", ["reef.jpg", "REEF.PNG", "reef.webp"])
def test_the_endpoint_returns_what_the_command_writes(client, photo, command, name):
    source = photo(name, orientation=6)
    for query, options in [({}, []), ({"name": name, **ADJUSTED}, ADJUSTED_OPTIONS)]:
        response = client.post("/api/enhance", params=query, content=source.read_bytes())
        assert response.content == command(source, *options)
        assert response.headers["content-type"] == Image.MIME[Image.open(source).format]


def test_the_endpoint_converts_tells_what_was_lost_and_keeps_nothing(client, server, photo):
    before = set(server.workspace.folder.iterdir())
    response = client.post("/api/enhance?format=bmp", content=photo().read_bytes())
    assert response.content[:2] == b"BM"
    assert response.headers["unmurk-note"] == "BMP holds no metadata"
    assert client.post("/api/enhance", content=b"words").status_code == 422
    eventually(lambda: set(server.workspace.folder.iterdir()) <= before)


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("name=a.jpg", 422, "cannot read a.jpg: it is not a JPEG"),
        ("name=a.mp4", 422, "cannot read a.mp4: it is not a video"),
        ("strength=2", 400, "strength must be between 0 and 1"),
        ("warmth=nan", 400, "warmth must be a number"),
        ("always=perhaps", 400, "always must be true or false"),
        ("shade=1", 400, "there is no option called shade"),
        ("grey=1,2", 400, "grey must be three levels"),
        ("grey=1,2,300", 400, "grey"),
        ("format=../x", 400, "unknown format"),
        ("look=unknown", 404, "no longer has it"),
    ],
)
def test_bad_input_gets_one_line(client, server, query, status, cause):
    response = client.post(f"/api/enhance?{query}", content=b"words")
    assert response.status_code == status
    assert cause in response.json()["error"]
    assert str(server.workspace.folder) not in response.text


def test_a_form_is_told_to_send_bytes(client, photo):
    assert client.post("/api/enhance", files={"file": photo().read_bytes()}).status_code == 415


def test_no_request_names_a_file_on_the_server(client, photo):
    from unmurk.methods.catalogue import model_path

    source = photo()
    for query in ({"method": str(model_path("natural"))}, {"correction": str(source)}, {"device": "cpu"}):
        assert client.post("/api/enhance", params=query, content=source.read_bytes()).status_code == 400
    assert "it is empty" in client.post("/api/enhance", params={"name": str(source)}).json()["error"]
    assert client.get("/%2e%2e/app.py").status_code == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "https://example.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_websites_are_refused(client, photo, headers):
    source = photo()
    assert client.get(f"/api/files/{add(client, source)}/original", headers=headers).status_code == 403
    assert client.post("/api/enhance", content=source.read_bytes(), headers=headers).status_code == 403


def test_pictures_cannot_be_listed_framed_or_cached(client, server, photo):
    key = add(client, photo())
    for path in ("/api/files", "/api/exports", "/api/looks", "/api/files/0", "/openapi.json"):
        assert client.get(path).status_code in (404, 405)
    assert server.workspace.folder.stat().st_mode & 0o077 == 0
    assert client.get(f"/api/files/{key}/original").headers["cache-control"] == "no-store"
    assert "frame-ancestors 'none'" in client.get("/").headers["content-security-policy"]


def test_the_upload_limit_is_checked_before_the_body_is_read(client, server):
    connection = http.client.HTTPConnection(server.address.removeprefix("http://"))
    connection.request("POST", "/api/files", headers={"Content-Length": str(MAX_BYTES + 1)})
    assert connection.getresponse().status == 413
    connection.close()
    large = bytes(40 << 20)
    key = client.post("/api/files", content=large).json()["key"]
    path = server.workspace.uploads[key].path
    assert path.stat().st_size == len(large)
    client.delete(f"/api/files/{key}")
    assert not path.exists()


@pytest.mark.parametrize(
    ("width", "query", "options"),
    [
        (900, {}, []),
        (900, ADJUSTED, ADJUSTED_OPTIONS),
        (900, {"method": "fusion"}, ["--method", "fusion"]),
        (320, {"method": "mlle", "strength": 0.7}, ["--method", "mlle", "--strength", 0.7]),
    ],
)
def test_the_preview_shows_what_the_command_writes(client, photo, command, width, query, options):
    source = photo("reef.png", width * 2 // 3, width, orientation=6)
    preview = patiently(client, f"/api/files/{add(client, source)}/preview", side=720, **query).content
    assert seen(preview).shape[0] == min(width, 720)
    assert np.abs(seen(preview, (40, 60)) - seen(command(source, *options), (40, 60))).mean() < 1


def test_previews_carry_the_colour_profile(client, photo):
    key = add(client, photo(icc_profile=profile_for(DISPLAY_P3)))
    for view in ("original", "preview", "thumbnail"):
        shown = Image.open(io.BytesIO(client.get(f"/api/files/{key}/{view}").content))
        assert shown.info["icc_profile"] == profile_for(DISPLAY_P3)


@pytest.mark.parametrize("output", [{}, {"strip_location": True}, {"format": "webp"}])
def test_adobe_rgb_without_a_profile_looks_the_same_in_preview_and_download(client, photo, output):
    def on_screen(content):
        picture = Image.open(io.BytesIO(content))
        profiles = io.BytesIO(picture.info["icc_profile"]), ImageCms.createProfile("sRGB")
        return np.asarray(ImageCms.profileToProfile(picture, *profiles).reduce(8), float)

    key = add(client, photo(more_tags={ExifTags.IFD.Exif: {ExifTags.Base.ColorSpace: 2}}))
    preview, download = client.get(f"/api/files/{key}/preview"), export(client, {key: {}}, **output)[1]
    assert np.abs(on_screen(preview.content) - on_screen(download.content)).mean() < 1.5


@pytest.mark.parametrize("method", ["natural", "fusion", "mlle"])
def test_a_clips_preview_shows_what_its_render_will(client, clip, method):
    preview = patiently(client, f"/api/files/{(key := add(client, clip))}/preview", method=method).content
    with av.open(io.BytesIO(export(client, {key: {"method": method}})[1].content)) as result:
        frame = np.asarray(next(result.decode(video=0)).to_image().reduce(8), float)
    assert np.abs(seen(preview, (20, 15)) - frame).mean() < 2.5


def test_the_histogram_leaves_out_what_is_not_scene(client, scene, tmp_path):
    pixels = np.dstack([scene(), np.full((120, 160), 255, np.uint8)])
    pixels[:60], pixels[60:75], pixels[114:, :, :3] = 0, 255, 0
    Image.fromarray(pixels).save(source := tmp_path / "half.png")
    response = client.get(f"/api/files/{add(client, source)}/preview?strength=0")
    found = json.loads(response.headers["unmurk-findings"])
    assert (found["blown"], found["crushed"], sum(found["counts"][0])) == (0.25, 0.1, 60 * 160)


def test_no_message_advises_an_option_that_the_page_lacks(client, scene, tmp_path):
    mosaic = scene()[..., 1]
    mosaic[::2, ::2], mosaic[1::2, 1::2] = scene()[::2, ::2, 0], scene()[1::2, 1::2, 2] // 2
    Image.fromarray(mosaic).save(source := tmp_path / "a; --b.png")
    cause = "cannot use a; --b.png: it is a sensor's undeveloped mosaic"
    assert client.get(f"/api/files/{(key := add(client, source))}").json()["error"] == cause
    assert export(client, {key: {}})[0]["failures"] == [cause]


def test_an_hdr_photo_previews_as_hdr(client, scene, tmp_path):
    source, preview = tmp_path / "pq.png", tmp_path / "preview.png"
    write_photo(Photo(scene().astype(np.uint16) * 257, cicp=(9, 16)), source)
    preview.write_bytes(client.get(f"/api/files/{add(client, source)}/preview").content)
    assert read_photo(preview).cicp == (9, 16)


def test_every_real_format_previews(client, data):
    folders = ("heif", "jpeg", "png", "raw", "tiff", "video", "webp")
    for source in (path for folder in folders for path in sorted((data / "formats" / folder).iterdir())):
        key = add(client, source)
        facts = client.get(f"/api/files/{key}").json()
        height, width, _ = seen(client.get(f"/api/files/{key}/preview?side=200").content).shape
        assert width / height == pytest.approx(facts["width"] / facts["height"], rel=0.02), source.name
        client.delete(f"/api/files/{key}")


def test_the_picked_colour_is_that_of_the_upright_original(client, photo):
    source = photo(orientation=8)
    colour = client.get(f"/api/files/{add(client, source)}/colour?x=1&y=0").json()
    assert colour == pytest.approx(seen(source.read_bytes())[:3, -3:].mean(axis=(0, 1)), abs=1)


@pytest.mark.parametrize("width", [320, 700])
def test_a_slow_method_blocks_nothing_and_runs_once(client, photo, stalled, width):
    path, other = (f"/api/files/{add(client, photo(width=width))}" for _ in range(2))
    assert client.get(f"{path}/preview?method=fusion").status_code == 202
    assert client.get(f"{other}/preview?method=fusion").status_code == 202
    assert client.get(f"{other}/thumbnail?method=fusion").status_code == 200
    assert client.get(f"{path}/preview?warmth=0.5").status_code == 200
    stalled.release.set()
    assert patiently(client, f"{path}/preview", method="fusion").status_code == 200
    assert client.get(f"{path}/preview?method=fusion&strength=0.5&side=100").status_code == 200
    assert stalled.runs == 1


def test_an_archive_has_safe_distinct_names_and_goes_on_past_a_bad_file(client, photo, command, tmp_path):
    source, bad = photo(), tmp_path / "bad.jpg"
    bad.write_bytes(source.read_bytes()[:2000])
    names = ["../../up.jpg", "C:\\dive\\a.jpg", "same.jpg", "same.jpg", 'é\r\n"x".jpg']
    files = {add(client, bad): {}} | {add(client, source, name): ADJUSTED for name in names}
    status, response = export(client, files)
    archive = zipfile.ZipFile(io.BytesIO(response.content))
    stems = ["up-unmurk", "C_/dive/a-unmurk", "same-unmurk", "same-unmurk-2", "é___x_-unmurk"]
    assert archive.namelist() == [f"{stem}.jpg" for stem in stems]
    assert {archive.read(name) for name in archive.namelist()} == {command(source, *ADJUSTED_OPTIONS)}
    assert status["failures"] == ["cannot read bad.jpg: it is cut short"]


def test_a_name_stays_text_in_a_header(client, photo):
    _, response = export(client, {add(client, photo(), "礁\r\nSet-Cookie: a=b; .jpg"): {}})
    assert "set-cookie" not in response.headers
    assert unquote(response.headers["content-disposition"]).endswith("''礁__Set-Cookie_ a=b; -unmurk.jpg")


def test_a_saved_look_gives_the_command_the_same_results(client, photo, command, tmp_path):
    fitted = client.get(f"/api/files/{add(client, photo())}/look").content
    locked = {"look": client.post("/api/looks", content=fitted).json()["key"], **ADJUSTED}
    saved, other = tmp_path / "look.json", photo("other.jpg", seed=1, orientation=6)
    saved.write_bytes(client.get("/api/look.json", params=locked).content)
    loaded = {"look": client.post("/api/looks", content=saved.read_bytes()).json()["key"]}
    wanted = command(other, "--correction", saved)
    assert export(client, {add(client, other): loaded})[1].content == wanted
    # This one's history names the look and the sliders apart.
    adjusted = export(client, {add(client, other): locked})[1].content
    assert np.array_equal(Image.open(io.BytesIO(adjusted)), Image.open(io.BytesIO(wanted)))
    origin = json.loads(saved.read_bytes())["origin"]
    assert (origin["command"], origin["earlier"]) == ("adjust", json.loads(fitted)["origin"])
    assert "LUT_3D_SIZE" in client.get("/api/look.cube", params=locked).text
    assert "cannot use x.json as a look" in client.post("/api/looks?name=x.json", content=b"[]").json()["error"]


def test_a_chart_gives_the_look_that_the_command_fits(client, chart, photo):
    response = client.post(f"/api/files/{add(client, chart)}/chart")
    calibrate(chart).save(saved := chart.with_suffix(".json"))
    assert json.loads(response.content)["matrix"] == json.loads(saved.read_bytes())["matrix"]
    before, after, _ = json.loads(response.headers["unmurk-findings"])["errors"]
    assert after < before / 3
    assert client.post(f"/api/files/{add(client, photo())}/chart").json()["error"].endswith("ColorChecker was found")


def test_a_clip_scrubs_and_renders_as_the_command_does(client, clip, command):
    key = add(client, clip)
    assert client.get(f"/api/files/{key}").json() == {
        "width": 160,
        "height": 120,
        "stretch": 1,
        "seconds": 2,
        "rate": 10,
    }
    assert seen(client.get(f"/api/files/{key}/original?seconds=1.25").content)[..., 0].mean() == pytest.approx(
        96, abs=3
    )
    assert export(client, {key: {"warmth": 0.3}})[1].content == command(clip, "--warmth", 0.3)


def test_cancelling_stops_a_render_and_leaves_nothing(client, server, clip, stalled):
    key = client.post("/api/exports", json={"files": {add(client, clip): {"method": "fusion"}}}).json()["key"]
    work = server.workspace.exports[key]
    eventually(lambda: stalled.runs)
    client.delete(f"/api/exports/{key}")
    stalled.release.set()
    eventually(lambda: work.finished and not work.folder.exists())
    assert work.result is None
    assert work.done < 0.5


def test_a_removed_clip_is_deleted_only_when_its_renders_have_ended(client, server, clip, stalled):
    path = server.workspace.uploads[key := add(client, clip)].path
    asked = [client.post("/api/exports", json={"files": {key: {"method": "fusion"}}}) for _ in range(2)]
    works = [server.workspace.exports[response.json()["key"]] for response in asked]
    client.delete(f"/api/files/{key}")
    stalled.release.set()
    eventually(lambda: not path.exists())
    assert all(work.result for work in works)


def test_hanging_up_on_the_endpoint_cancels_its_render(server, clip, stalled):
    earlier = set(server.workspace.exports)
    connection = http.client.HTTPConnection(server.address.removeprefix("http://"))
    connection.request("POST", "/api/enhance?name=a.mp4&method=fusion", clip.read_bytes())
    (key,) = eventually(lambda: stalled.runs and set(server.workspace.exports) - earlier)
    work = server.workspace.exports[key]
    connection.close()
    eventually(lambda: work.cancelled)
    stalled.release.set()
    eventually(lambda: work.finished and not work.files[0][0].path.exists())
    assert work.result is None


def test_a_file_of_several_chunks_arrives_and_returns_whole(client, photo, command):
    source = photo("large.bmp", 900, 1001)
    assert source.stat().st_size > 2 * CHUNK_BYTES
    assert client.post("/api/enhance", content=source.read_bytes()).content == command(source)
