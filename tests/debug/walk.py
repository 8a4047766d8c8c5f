"""The walk-through of docs/debugging.md, on the example with its bug planted."""

TEST = "math.tb_divider.test_signed"
SIGN = "tb_divider.dut.negate_remainder"


async def red_to_pass(client):
    assert (await client.call("vunit_run_tests", test_patterns=[TEST]))["verdict"] == "failed"
    explained = await client.mcp.call_tool("vunit_explain_failure", {"test_name": TEST})
    text, picture = explained.content
    assert (len(text.text.encode()) <= 6000, picture.mime_type) == (True, "image/png")
    assert SIGN in [signal["path"] for signal in explained.structured_content["signals"][:3]]

    session = await client.call("vunit_debug_test", test_name=TEST)
    on = {"target": session["target"]}
    assert (session["time"], session["test_verdict"]) == ("1094999 ps", "unfinished")
    found = await client.call("wave_find", source=f"live:{on['target']}", condition=f"{SIGN} = 1")
    assert found["intervals"][0]["start"] == "375 ns"
    unforced = await client.call("vcc_run", time="-all", **on)
    assert (unforced["test_verdict"], unforced["time"]) == ("failed", "1095 ns")
    assert any("remainder - Got" in each["message"] for each in unforced["messages"])

    session = await client.call("vunit_debug_test", test_name=TEST, stop_at="800 ns")
    on = {"target": session["target"]}
    await client.call("vcc_force", signal=SIGN, value="0", **on)
    assert (await client.call("vcc_run", time="@1200 ns", **on))["test_verdict"] == "unfinished"
    await client.call("vcc_force", signal=SIGN, value="1", **on)
    assert (await client.call("vcc_run", time="-all", **on))["test_verdict"] == "passed"
    assert (await client.call("vunit_get_report"))["verdict"] == "failed"
