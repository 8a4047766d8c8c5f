import pytest

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.core.workspace import Workspace, claim, prune


def test_pruning_takes_the_oldest_of_ours_and_nothing_else(tmp_path):
    folder = Workspace(tmp_path).state_dir("plots")
    for name in ("0123abcd.png", "notes.txt"):
        (folder / name).write_text("the user's")
    for number in range(5):
        claim(folder / f"{number}.png").touch()
    claim(folder / "0.png")
    prune(folder, 2)
    left = {each.name for each in folder.glob("[!.]*")}
    assert left == {"0123abcd.png", "notes.txt", "0.png", "4.png"}


def test_pruning_follows_no_link_in_or_in_place_of_an_entry(tmp_path):
    (precious := tmp_path / "figures").mkdir()
    (precious / "one.png").touch()
    folder = Workspace(tmp_path).state_dir("debug")
    claim(folder / "replaced").symlink_to(precious)
    claim(folder / "holder").mkdir()
    (folder / "holder" / "inner").symlink_to(precious)
    prune(folder, 0)
    assert not list(folder.glob("[!.]*"))
    assert (precious / "one.png").exists()


@pytest.mark.parametrize("link", [".hdl-gateway", ".hdl-gateway/plots", ".hdl-gateway/plots/.ours"])
def test_a_link_among_our_folders_is_refused_by_name(tmp_path, link):
    (precious := tmp_path / "figures").mkdir()
    (precious / ".gitignore").write_text("*.bak\n")
    (tmp_path / link).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / link).symlink_to(precious)
    with pytest.raises(GatewayError, match=f"{link} is a link"):
        prune(Workspace(tmp_path).state_dir("plots"), 0)
    assert [each.read_text() for each in precious.iterdir()] == ["*.bak\n"]
