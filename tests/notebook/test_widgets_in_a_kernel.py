"""What differs between ipywidgets 7 and 8, and between their kernels' comms."""


def test_the_code_travels_once_and_only_a_shown_cockpit_is_kept(loaded):
    loaded.run("import gc, ipywidgets, weakref\nunseen = weakref.ref(wb.show())")
    shown = loaded.run("display(wb.show(), wb.show())")
    opened = [each["content"] for each in shown.messages if each["msg_type"] == "comm_open"]
    assert sum("_bundle" in each["data"]["state"] for each in opened) == 2
    assert len(str(opened)) < 20_000

    loaded.wait_until(lambda: loaded.evaluate("(gc.collect(), unseen() is None)[1]"), "its release")
    states = loaded.evaluate("list(ipywidgets.Widget.get_manager_state()['state'].values())")
    assert sum("_bundle" in each["state"] for each in states) == 2


def test_a_widgets_callback_is_served_while_a_replay_stands_open(kernel):
    kernel.run("""%load_ext workbench
import ipywidgets, random
roll, rolled = wb.effect("roll")(random.random), []
button = ipywidgets.Button()
button.on_click(lambda _: rolled.append(roll()))
with wb.record("once") as run:
    first = roll()
""")
    kernel.run("session = wb.replay(run); session.open()")
    click = {"comm_id": kernel.evaluate("button.model_id")}
    click["data"] = {"method": "custom", "content": {"event": "click"}}
    kernel.client.shell_channel.send(kernel.client.session.msg("comm_msg", click))
    assert kernel.evaluate("rolled == [first]")
