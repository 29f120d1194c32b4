import traceback

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmurk import UnmurkError, enhance_file, enhance_many, fit
from unmurk.addresses import check_port, redacted, without_passwords

CAMERA = "rtsp://diver:s3cret@127.0.0.1/main"


@given(
    st.text("aZ9@:/?#=&%! ", max_size=6),
    st.sampled_from(["rtsp://u:{}@cam:554/a", "rtsp://cam/a?pw={}", "rtsp:/u:{}@cam"]),
)
def test_no_password_survives_redaction(awkward, form):
    assert "XX" not in redacted(form.format(f"XX{awkward}XX"))
    assert redacted("rtsp://u:p@cam:554/a") == "rtsp://cam:554"


def test_an_address_that_windows_took_for_a_path_is_redacted():
    assert without_passwords(r"cannot read rtsp:\cam\secret now") == "cannot read rtsp://cam now"


def test_a_port_out_of_range_is_not_taken_for_another():
    check_port("udp://127.0.0.1:65535?pkt_size=188")
    with pytest.raises(UnmurkError, match="65535"):
        check_port("rtsp://diver:secret@127.0.0.1:65536/main")


@pytest.mark.parametrize(
    "message",
    [
        "cannot read rtsp://cam:554: Connection refused",
        "an address must start with udp:// or http://",
        r"cannot read C:\dive\a@2x.png, C:/dive/b@2x.png or 10:30@reef.jpg",
    ],
)
def test_a_message_without_a_password_is_left_alone(message):
    assert without_passwords(message) == message


@pytest.mark.parametrize("function", [enhance_file, enhance_many, fit])
def test_an_address_is_never_taken_for_a_file(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments in [[CAMERA]] if function is fit else [[CAMERA, "out"], ["a.mp4", CAMERA]]:
        with pytest.raises(UnmurkError, match="unmurk live") as raised:
            function(*arguments)
        assert "s3cret" not in "".join(traceback.format_exception(raised.value))
    assert not list(tmp_path.iterdir())
