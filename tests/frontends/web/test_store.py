"""The file that keeps the web tables."""

import contextlib
import pwd
import shutil
import sqlite3
import stat

import pytest
from fastapi.testclient import TestClient
from helpers import SAMPLES

from parlour import envs, frontends
from parlour.frontends.web import store

TABLE = {"game": "sevens", "opponents": ["random"] * 4, "seed": 1}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "data" / "tables"


@pytest.fixture
def client(file):
    return TestClient(frontends.create_app(tables=file))


def open_table(client):
    path = "/table-api/tables/" + client.post("/table-api/tables", json=TABLE).json()["id"]
    client.post(path + "/turn", json={}).raise_for_status()
    return path


def execute(file, *statement):
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.execute(*statement)


def mode_of(file):
    return stat.S_IMODE(file.stat().st_mode)


def test_a_version_1_file_of_tables_opens(tmp_path):
    path = shutil.copy(SAMPLES / "tables_v1.sqlite", tmp_path)
    client = TestClient(frontends.create_app(tables=path))
    assert "the very card" in client.get("/table-api/tables/sample/about").text
    state = client.get("/table-api/tables/sample").json()
    assert state["turn"] == 12
    assert state["seats"][0]["hand"] == [
        "fils Boulanger",
        "grand-père Fermier",
        "grand-père Jardinier",
        "grand-mère Jardinier",
        "grand-mère Marin",
        "père Musicien",
        "grand-père Musicien",
        "père Pêcheur",
    ]


def test_its_bots_go_on_as_they_would_have(tmp_path):
    path = shutil.copy(SAMPLES / "tables_v1.sqlite", tmp_path)
    client, table = TestClient(frontends.create_app(tables=path)), "/table-api/tables/sample"
    state = client.get(table).json()
    for _ in range(20):
        state = client.post(table + "/turn", json={"move": next(iter(state["moves"]), None)}).json()
    assert [seat["size"] for seat in state["seats"]] == [9, 7, 10]
    assert state["events"][-2]["talk"][0] == [2, "Fox, do you have grand-père Jardinier?"]


def test_of_two_moves_for_one_turn_only_the_first_is_kept(file):
    tables = store.TableStore(file)
    seating = store.Seating(game="sevens", rules={}, policies=[None, "expert"], seed=2**64 - 1)
    key = tables.add(seating)
    assert [tables.add_move(key, [6]), tables.add_move(key, [7])] == [True, False]
    assert tables.load(key) == (seating, [6])


@pytest.mark.parametrize(
    "before", [None, b"", (SAMPLES / "tables_v1.sqlite").read_bytes()], ids=["new", "empty", "old"]
)
def test_the_file_and_its_journal_are_their_owners_alone(tmp_path, before):
    file = tmp_path / "tables"
    if before is not None:
        file.write_bytes(before)
        file.chmod(0o644)
    store.TableStore(file)
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("INSERT INTO tables VALUES ('key', 0, 0, '', '')")
        assert [mode_of(made) for made in tmp_path.iterdir()] == [0o600, 0o600]


@pytest.mark.parametrize(
    ("before", "statement", "reason"),
    [
        ((SAMPLES / "tables_v1.sqlite").read_bytes(), "PRAGMA user_version = 2", "later Parlour"),
        (b"", "CREATE TABLE tables (id)", "another program"),
        (b"", "PRAGMA application_id = 7", "another program"),
        (b"\n", None, "another program"),
        (b"not a database, but somebody's notes", None, "not a database"),
    ],
    ids=["later", "other", "other with no tables", "one byte", "text"],
)
def test_a_file_that_is_not_ours_is_refused_and_left_alone(tmp_path, before, statement, reason):
    file = tmp_path / "theirs"
    file.write_bytes(before)
    file.chmod(0o644)
    if statement:
        execute(file, statement)
    before = file.read_bytes()
    with pytest.raises(envs.ParlourError, match=reason):
        frontends.create_app(tables=file)
    assert (file.read_bytes(), mode_of(file), [*tmp_path.iterdir()]) == (before, 0o644, [file])


def test_a_file_that_cannot_be_used_is_named(cli, tmp_path):
    (tmp_path / "notes.txt").touch()
    for name in ("notes.txt/tables", "."):
        result = cli("serve", "--port", 0, "--tables", name)
        assert (result.code, "cannot keep tables in" in result.err) == (2, True)


def test_a_read_only_file_is_reported_at_the_start_and_by_health(client, file, monkeypatch):
    connect = sqlite3.connect  # A mode of 400 would not stop root.
    monkeypatch.setattr(sqlite3, "connect", lambda path: connect(f"file:{path}?mode=ro", uri=True))
    with pytest.raises(envs.ParlourError, match="readonly"):
        frontends.create_app(tables=file)
    health = client.get("/health")
    assert (health.status_code, "readonly" in health.json()["error"]) == (503, True)


@pytest.mark.parametrize("home", ["file", None])
def test_the_server_starts_without_a_data_folder(monkeypatch, tmp_path, caplog, home):
    (tmp_path / "file").touch()
    for name in ("PARLOUR_TABLES", "XDG_DATA_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)  # As for a container's unlisted user.
    if home:
        monkeypatch.setenv("HOME", str(tmp_path / home))
    monkeypatch.chdir(tmp_path)
    homeless = TestClient(frontends.create_app())
    assert homeless.get(open_table(homeless)).status_code == 200
    assert "will be lost at shutdown" in caplog.text


def test_the_server_outlives_a_file_that_is_overwritten_and_then_deleted(client, file):
    path = open_table(client)
    file.write_text("overwritten")
    for answer in map(client.get, (path, "/health")):
        assert (answer.status_code, "cannot be used" in answer.json()["error"]) == (503, True)
    shutil.rmtree(file.parent)
    routes = [path, "/health", open_table(client)]
    assert [client.get(route).status_code for route in routes] == [404, 200, 200]
    assert mode_of(file) == 0o600


def test_a_damaged_row_loses_that_table_alone(client, file):
    sound = open_table(client)
    for damage in (
        "seating = '{'",
        "seating = '[]'",
        "seating = CAST(x'ff' AS TEXT)",
        "seating = json_set(seating, '$.seed', NULL)",
        "seating = json_set(seating, '$.game', 'snap')",
        "actions = '7'",
        "actions = '[null]'",
        "actions = '[99]'",
        "turn = 5",
    ):
        path = open_table(client)
        execute(file, f"UPDATE tables SET {damage} WHERE id = ?", [path.rpartition("/")[2]])
        answer = client.get(path)
        assert (answer.status_code, "damaged" in answer.json()["error"]) == (410, True), damage
    assert [client.get(route).status_code for route in (sound, "/health")] == [200, 200]
