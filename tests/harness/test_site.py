import hashlib
import json

import pytest

from workbench.harness import ConfigurationError, HarnessError, init_site
from workbench.harness.contract.hashing import content_hash
from workbench.harness.site.loading import load_site

PROFILE = "profiles/default.yaml"


@pytest.fixture
def site(tmp_path):
    return init_site(tmp_path / "site")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (PROFILE, "version: 2", "retention: 2", "has keys nothing enforces: retention"),
        (PROFILE, "[deposit, metadata_write]", "deposit", "actions_requiring_approval: .*list"),
        (PROFILE, "version: 2", "version: two", "version: .*integer"),
        (PROFILE, "version: 2", "actions_requiring_approval: []", "approval' is repeated"),
        (PROFILE, "[deposit,", "[Advise,", "has 'Advise', but example.hello is assigned"),
        (PROFILE, "profile_id: default", "", "profile_id: missing"),
        (
            "agents.yaml",
            "    start: workbench.harness.demo.quality:quality",
            "",
            "1: url is missing",
        ),
        ("agents.yaml", "hello:hello", "hello", "0.start: must be file.py:name"),
        ("agents.yaml", "name: hello", "url: localhost:8101", "0.url: must be like http://"),
        ("agents.yaml", "timeout_s: 120", "timeout_s: 0", "agents.3.timeout_s"),
        ("agents.yaml", "name: quality", "name: hello", "hello is a duplicate"),
        ("agents.yaml", "\nagents:", "\nagents: [", "not valid YAML"),
        ("sources.yaml", 'sha256: "', 'sha256: "0', "sources.0.sha256: the pin"),
        ("sources.yaml", "catalogue.jsonl", "gone.jsonl", "sources.0.path: .*gone.jsonl"),
        ("sources.yaml", "standards-catalogue", "a, a", "snapshot_refs: a is repeated"),
        ("sources.yaml", "fairsharing_id", "doi", "id_field: record 1"),
        ("sources.yaml", "fairsharing_id", "status", "ready twice"),
    ],
)
def test_a_bad_file_stops_start_up_naming_it_and_the_key(site, name, old, new, message):
    path = site / name
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ConfigurationError, match=f"{name}.*{message}"):
        load_site(site)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"PRINCIPAL_ID": "urn:a:b"}, "^DD_PRINCIPAL_NAME unset"),
        ({"PRINCIPAL_NAME": "A"}, "^DD_PRINCIPAL_ID unset"),
        ({"PRINCIPAL_KIND": "accountable_role"}, "DD_PRINCIPAL_ID and DD_PRINCIPAL_NAME unset"),
        ({"PRINCIPAL_ID": "me", "PRINCIPAL_NAME": "A"}, "the configured principal is malformed"),
        ({"PRINCIPAL_ID": "urn:a:b", "PRINCIPAL_NAME": " "}, "principal is malformed"),
        ({"PRINCIPAL_KIND": "robot"}, "principal is malformed"),
        ({"PUBLISHER_NAME": "The Library"}, "needs both"),
        ({"WRITE_CRATE": "no"}, "DD_WRITE_CRATE"),
        ({"SOURCES_CONFIG": "gone.yaml"}, r"gone\.yaml"),
        ({"CONFIG_DIR": "gone"}, "DD_CONFIG_DIR"),
    ],
)
def test_a_bad_variable_stops_start_up(site, monkeypatch, settings, message):
    for key, value in settings.items():
        monkeypatch.setenv(f"DD_{key}", value)
    with pytest.raises(ConfigurationError, match=message):
        load_site(site)


def test_a_key_whose_lines_are_all_commented_out_is_empty(site):
    (site / "agents.yaml").write_text("agents:\n  # - start: a.py:a\n")
    (site / "sources.yaml").write_text("sources:\n")
    (site / PROFILE).write_text("profile_id: p\nagents:\nactions_requiring_approval:\n")
    found = load_site(site)
    assert (found.agents, found.sources, found.profile.rules.agents) == ([], {}, {})


def test_a_tilde_is_the_home_folder(site, monkeypatch):
    monkeypatch.setenv("HOME", str(site))
    monkeypatch.setenv("DD_CONFIG_DIR", "~")
    names = {"RUNS_DIR": "kept", "AGENTS_CONFIG": "agents.yaml", "SOURCES_CONFIG": "sources.yaml"}
    (site / "app.env").write_text("".join(f"DD_{key}=~/{name}\n" for key, name in names.items()))
    assert load_site(site, profile=f"~/{PROFILE}").runs_dir == site / "kept"


def test_arguments_beat_the_environment_which_beats_files(site, monkeypatch):
    lines = (
        "\ufeffDD_PRINCIPAL_ID=urn:a:file\r\n\r\nDD_PRINCIPAL_NAME='File'\r\nDD_RUNS_DIR=kept\r\n"
    )
    (site / "app.env").write_text(lines)
    (site / "agents.env").write_text("export DD_WRITE_CRATE=0")
    monkeypatch.setenv("DD_CONFIG_DIR", ".")
    monkeypatch.setenv("DD_PRINCIPAL_ID", "urn:a:environment")
    monkeypatch.setenv("DD_PRINCIPAL_NAME", "Environment")
    loaded = load_site(site, acting_for_name="Flag")
    assert (loaded.principal.principal_id, loaded.principal.name) == ("urn:a:environment", "Flag")
    assert (loaded.runs_dir, loaded.write_crate) == (site / "kept", False)


def test_files_as_windows_saves_them_read_the_same(site):
    before = load_site(site)
    for path in site.rglob("*.yaml"):
        path.write_text(
            path.read_text().replace(": 120", ': "120"'), encoding="utf-8-sig", newline="\r\n"
        )
    after = load_site(site)
    assert after.profile.rules == before.profile.rules
    assert (after.agents, after.sources) == (before.agents, before.sources)


def test_init_overwrites_nothing(site):
    init_site(site)
    (site / "agents.yaml").write_text("mine")
    with pytest.raises(HarnessError, match=r"agents\.yaml is there already"):
        init_site(site)
    assert (site / "agents.yaml").read_text() == "mine"


def test_the_catalogue_does_not_pass_for_fairsharings(site):
    snapshot = load_site(site).sources["standards-catalogue"]
    assert snapshot.ref.startswith("model-compiled")
    for key, record in snapshot.records.items():
        assert key.startswith("local:")
        assert "doi" not in record
        assert "model-compiled" in record["provenance"]


@pytest.mark.parametrize("wrap", [lambda r: r, lambda r: [r], lambda r: {"data": [r]}])
def test_an_export_takes_the_catalogues_place(tmp_path, wrap):
    attributes = {
        "name": "FAIRsharing record for: Example",
        "record_type": "model_and_format",
        "subjects": ["B", "A"],
        "metadata": {"name": "Example", "status": "ready", "contacts": ["someone"]},
    }
    export = tmp_path / "export.json"
    export.write_text(json.dumps(wrap({"id": 7, "attributes": attributes})), encoding="utf-8-sig")
    snapshot = load_site(init_site(tmp_path / "s", catalogue=export)).sources["standards-catalogue"]
    canonical = (
        '{"abbreviation":null,"description":null,"doi":null,"domains":null,"fairsharing_id":"7",'
        '"name":"Example","record_type":"model_and_format","status":"ready","subjects":["A","B"]}'
    )
    hashed = content_hash(snapshot.records["7"], "json-sorted-utf8-v1")
    assert hashed == hashlib.sha256(canonical.encode()).hexdigest()
    assert snapshot.ref.startswith("exported")
