"""How an update reaches a real MicroPython node, and which offers the node refuses."""

import shutil
from pathlib import Path

from coordinator.fleet.brokers.mosquitto import Mosquitto, free_port
from tests import brokers, nodes, updates
from tests.leafcast.advice.following import follows
from tests.updates import CURRENT, HOOK, hook, run, set_wifi_password, standing


@follows("move only if both brokers hold the update")
def test_a_node_moves_to_a_new_broker_once_that_holds_the_offer_too(leafcast, hooked_node, broker):
    with Mosquitto() as new:
        nodes.configure(url=new.url)
        said = leafcast("deploy --firmware --broker", broker.url).err
        assert f"with and without `--broker {broker.url}`" in said
        assert "went back" in run()
        leafcast("deploy --firmware")
        assert "update: passed" in run()
        assert (standing(), updates.config()["broker"]["port"]) == (CURRENT, new.port)


def deploy_a_long_hook(leafcast):
    """The update's messages, and the topic of the hook's last part. No other file has so many."""
    HOOK.write_text(hook("new") + "# padding\n" * 900)
    leafcast("deploy --firmware")
    messages = updates.of_updates()
    [last] = [topic for topic in messages if topic.endswith("/8")]
    return messages, last


def test_a_transfer_resumes_and_what_the_broker_lost_is_restored(leafcast, hooked_node):
    messages, last = deploy_a_long_hook(leafcast)
    updates.retain({last: b""})
    assert "refused" in run()
    assert standing().detail == "the broker lacks a part of hook.py"
    updates.restore_offers()
    assert updates.of_updates()[last] == messages[last]
    updates.retain({topic: b"" for topic in messages if "@files" in topic and topic != last})
    assert "update: passed" in run()


def test_a_damaged_part_is_never_run(leafcast, hooked_node):
    messages, last = deploy_a_long_hook(leafcast)
    updates.retain({last: messages[last][:-1] + bytes([messages[last][-1] ^ 1])})
    assert "on trial" not in run()
    assert standing().detail == "the broker has a damaged part of hook.py"
    updates.restore_offers()
    assert "update: passed" in run()


def test_a_board_with_less_than_was_thought_gets_the_rest(leafcast, hooked_node):
    Path("n0/data/listing").unlink()
    HOOK.write_text(hook("new"))
    leafcast("deploy --firmware")
    assert "refused" in run()
    assert standing().state == "refused"
    updates.restore_offers()
    assert "update: passed" in run()


def test_an_older_offer_and_another_nodes_are_refused(leafcast, hooked_node):
    leafcast("flash one --node n1 --to n1")
    sent = []
    for word in ("first", "second"):
        HOOK.write_text(hook(word))
        leafcast("deploy --firmware --only n0")
        sent.append(updates.of_updates())
        run()
    updates.retain(sent[0])
    assert run() == "second None\n"
    assert [each.state for each in updates.standings().values()] == ["current", "differ"]

    leafcast("deploy --firmware")
    [topic] = [each for each in updates.of_updates() if each.startswith("n1/down/update")]
    [stolen] = [data for each, data in sent[1].items() if each.startswith("n0/down/update")]
    updates.retain({topic: stolen})
    assert run("n1") == "old None\n"
    assert "not signed for this board" in updates.standings()["n1"].detail


def test_a_restored_backup_learns_what_a_node_runs_and_updates_it(
    leafcast, hooked_node, monkeypatch
):
    shutil.copytree("fleet", "backup")
    HOOK.write_text(hook("new"))
    leafcast("deploy --firmware")
    run()
    shutil.rmtree("fleet")
    shutil.copytree("backup", "fleet")
    assert standing().detail == "it runs files that this store does not know"
    monkeypatch.setattr("time.time_ns", lambda: 10**9)  # nor does a wrong clock lock it out
    leafcast("deploy --firmware")
    assert "update: passed" in run()
    assert (run(), standing()) == ("old None\n", CURRENT)


def test_an_offer_that_a_node_may_have_taken_is_called_off_by_a_later_one(leafcast, hooked_node):
    for word in ("new", "old"):
        HOOK.write_text(hook(word))
        leafcast("deploy --firmware")
    assert standing().state == "offered"
    assert "new" not in run()
    assert standing() == CURRENT


def test_the_broker_holds_no_secret(leafcast, hooked_node):
    set_wifi_password("open sesame")
    HOOK.write_text(hook("token-4711", "raise ValueError('token-4711')"))
    leafcast("deploy --firmware")
    assert "went back" in run()
    config, held = updates.config(), repr(updates.retained()).encode()
    secrets = ["open sesame", "token-4711", config["key"], config["broker"]["password"]]
    assert b"down/settings" in held
    assert not [each for each in secrets if each.encode() in held]
    assert "token-4711" in standing().detail


def test_a_board_of_another_bytecode_refuses_and_says_why(leafcast, hooked_node, monkeypatch):
    monkeypatch.setattr("coordinator.fleet.updates.offers.own_bytecode", lambda: (7, 0))
    HOOK.write_text(hook("new"))
    leafcast("deploy --firmware")
    assert "on trial" not in run()
    found = standing()
    assert (found.state, found.detail) == ("refused", "it runs bytecode 6, and the update is in 7")
    assert "leafcast flash" in found.advice


def test_deploy_waits_for_a_running_node_and_not_for_one_that_gave_up(leafcast, fleet):
    nodes.configure(check_minutes=1 / 60, hook=HOOK.name)
    HOOK.write_text(hook("old"))
    leafcast("flash one --node n0 --to n0")
    HOOK.write_text(hook("new"))
    assert "not confirmed its firmware: n0" in leafcast("deploy --firmware --wait 0.1", code=1).out
    with nodes.start("n0") as process:
        try:
            leafcast("deploy --firmware --wait 900")
            HOOK.write_text(hook("worse", "1 / 0"))
            leafcast("deploy --firmware --wait 900", code=1)
        finally:
            process.kill()
    assert standing().state == "went back"


def test_an_update_passes_over_tls_with_a_login_for_each_node(leafcast, saved, monkeypatch):
    nodes.write_nodes(1)
    leafcast("init --nodes nodes.csv --broker", f"mqtts://127.0.0.1:{free_port()}")
    leafcast("flash", saved("hourly"), "--node", "n0", "--to", "n0")
    assert updates.file_states() == {"n0": "current"}
    updates.upgrade_leafcast(monkeypatch, updates.touch_every_file)
    nodes.configure(sda=21)
    with brokers.leafcast_broker("--secure"):
        leafcast("deploy --firmware")
        assert "update: passed" in nodes.wake("n0", heap="230k")
        assert standing() == CURRENT


def test_an_offer_older_than_one_that_went_back_is_refused(leafcast, hooked_node):
    HOOK.write_text(hook("called off"))
    leafcast("deploy --firmware")
    older = updates.of_updates()
    HOOK.write_text(hook("faulty", "1 / 0"))
    leafcast("deploy --firmware")
    assert "went back" in run()
    updates.retain(older)
    assert run() == "old None\n"
