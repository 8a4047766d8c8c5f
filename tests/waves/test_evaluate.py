"""The engine beside a naive evaluator, which looks at each femtosecond on its own."""

import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdl_gateway.core.errors import GatewayError
from hdl_gateway.hdl.logic import LOGIC_VALUES, to_number
from hdl_gateway.hdl.types import STD_LOGIC, Array, Enumeration, Integer
from hdl_gateway.live.questa.values import history_from_text
from hdl_gateway.waves.conditions.evaluate import evaluate
from hdl_gateway.waves.conditions.grammar import parse_condition
from hdl_gateway.waves.queries.latency import _answers

LENGTH = 14
STATES = ("idle", "busy", "done")
RELATIONS = {
    "=": operator.eq,
    "/=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
BITS = st.sampled_from("010101" + LOGIC_VALUES)
NIBBLES = st.text("01", min_size=3, max_size=3) | st.text(BITS, min_size=3, max_size=3)
SIGNALS = {
    "t.clk": (STD_LOGIC, BITS),
    "t.en": (STD_LOGIC, BITS),
    "t.u": (Array("unsigned", STD_LOGIC, 2, 0, True), NIBBLES),
    "t.s": (Array("signed", STD_LOGIC, 0, 2, False), NIBBLES),
    "t.n": (Integer("integer"), st.integers(-5, 5).map(str)),
    "t.state": (Enumeration("state_t", STATES), st.sampled_from(STATES)),
}
# A vector is equal or not only to a number that it can hold.
RANGES = {"t.u": range(8), "t.s": range(-4, 4), "t.n": range(-9, 10)}

runs = st.fixed_dictionaries(
    {name: st.lists(each, min_size=LENGTH, max_size=LENGTH) for name, (_, each) in SIGNALS.items()}
)
bit_names, number_names = st.sampled_from(["t.clk", "t.en"]), st.sampled_from(["t.u", "t.s", "t.n"])
relations = st.sampled_from(list(RELATIONS))
terms = st.one_of(
    st.tuples(st.sampled_from(["rising_edge", "falling_edge", "true"]), bit_names),
    st.tuples(st.sampled_from(["changed", "is_x"]), st.sampled_from(list(SIGNALS))),
    st.tuples(st.just("number"), number_names, relations, st.integers(-9, 9)).filter(
        lambda term: term[2] not in ("=", "/=") or term[3] in RANGES[term[1]]
    ),
    st.tuples(st.just("signals"), number_names, relations, number_names),
    st.tuples(st.just("state"), st.just("t.state"), relations, st.sampled_from(STATES)),
    st.tuples(st.just("letters"), bit_names, st.sampled_from(["=", "/="]), BITS),
    st.tuples(st.just("letters"), st.just("t.u"), st.sampled_from(["=", "/="]), NIBBLES),
)
conditions = st.recursive(
    terms,
    lambda inner: (
        st.tuples(st.just("not"), inner) | st.tuples(st.sampled_from(["and", "or"]), inner, inner)
    ),
    max_leaves=6,
)


def spell(node):
    form, first, *rest = node
    if form in ("and", "or"):
        return f"({spell(first)} {form} {spell(rest[0])})"
    if form == "not":
        return f"not {spell(first)}"
    if not rest:
        return first if form == "true" else f"{form}({first})"
    quote = "" if form != "letters" else "'" if len(rest[1]) == 1 else '"'
    return f"{first} {rest[0]} {quote}{rest[1]}{quote}"


def plain(node):
    """Without double negation, which hides no edge."""
    while node[0] == "not" and node[1][0] == "not":
        node = node[1][1]
    return node


def events(node, forms):
    form, first, *rest = plain(node)
    if form in ("and", "or"):
        sides = events(first, forms), events(rest[0], forms)
        return sides[0] | sides[1] if form == "and" or all(sides) else set()
    return {first} if form in forms else set()


def holds(node, run, now, moving=None):
    form, first, *rest = plain(node)

    def text(name):
        return run[name][now if moving is None or name in moving else max(now - 1, 0)]

    def number(name):
        return int(text(name)) if name == "t.n" else to_number(text(name), signed=name == "t.s")

    if form == "not":
        return not holds(first, run, now, moving)
    if form in ("and", "or"):
        if form == "and" and events(node, ("rising_edge", "falling_edge")):
            moving = events(node, ("rising_edge", "falling_edge", "changed")) | (moving or set())
        return (all if form == "and" else any)(holds(n, run, now, moving) for n in (first, *rest))
    before, after = run[first][max(now - 1, 0)], run[first][now]
    if form == "changed":
        return before != after
    if form.endswith("edge"):
        low, high = (before, after) if form == "rising_edge" else (after, before)
        return low in "0L" and high in "1H"
    if form == "true":
        return text(first) in "1H"
    if form == "is_x":
        return first not in ("t.n", "t.state") and to_number(text(first)) is None
    relation, right = rest
    if form == "state":
        return RELATIONS[relation](STATES.index(text(first)), STATES.index(right))
    if form == "letters":
        return RELATIONS[relation](text(first), right)
    sides = number(first), number(right) if form == "signals" else right
    if None not in sides:
        return RELATIONS[relation](*sides)
    is_same = form == "signals" and "t.n" not in (first, right) and text(first) == text(right)
    return {"=": is_same, "/=": not is_same}.get(relation, False)


@settings(max_examples=400)
@given(runs, conditions, st.integers(0, 4), st.integers(5, LENGTH))
def test_a_condition_holds_just_when_the_naive_evaluator_says(run, node, start, stop):
    histories = {
        name: history_from_text(list(enumerate(texts)), SIGNALS[name][0])
        for name, texts in run.items()
    }
    found = evaluate(parse_condition(spell(node)), histories, start, stop)

    times = [time for pair in zip(found.starts, found.ends, strict=True) for time in range(*pair)]
    assert times == [now for now in range(start, stop) if holds(node, run, now)]
    assert found.are_instants or (found.starts[1:] > found.ends[:-1]).all()


@given(st.integers(1, 140), st.booleans(), relations, st.data())
def test_vectors_of_any_width_compare_as_numbers(width, signed, relation, data):
    patterns = st.integers(0, 2**width - 1) | st.sampled_from([0, 2**width - 1, 2 ** (width - 1)])
    texts = [format(each, f"0{width}b") for each in data.draw(st.lists(patterns, min_size=1))]
    numbers = [to_number(text, signed=signed) for text in texts]
    bound = data.draw(st.sampled_from(numbers)) + data.draw(st.integers(-1, 1))
    kind = Array("signed" if signed else "unsigned", STD_LOGIC, width - 1, 0, True)
    histories = {"v": history_from_text(list(enumerate(texts)), kind)}
    condition = parse_condition(f"v {relation} {bound:+}")
    lowest = -(2 ** (width - 1)) if signed else 0
    if relation in ("=", "/=") and not lowest <= bound < lowest + 2**width:
        with pytest.raises(GatewayError, match="does not fit"):
            evaluate(condition, histories, 0, len(texts))
        return

    found = evaluate(condition, histories, 0, len(texts))

    times = [time for pair in zip(found.starts, found.ends, strict=True) for time in range(*pair)]
    assert times == [n for n, number in enumerate(numbers) if RELATIONS[relation](number, bound)]


@given(st.sets(st.integers(0, 12)), st.sets(st.integers(0, 12)))
def test_latencies_pair_starts_with_ends_as_a_walk_through_time_does(starts, ends):
    for pairing in ("next", "in_order"):
        waiting, expected = [], {}
        for now in range(13):
            is_late = now in starts and now in ends and bool(waiting)
            waiting += [now] if now in starts and not is_late else []
            if now in ends:
                count = len(waiting) if pairing == "next" else 1
                expected |= dict.fromkeys(waiting[:count], now)
                del waiting[:count]
            waiting += [now] if is_late else []
        first, last = np.array(sorted(starts), int), np.array(sorted(ends), int)
        pairs = zip(first, _answers(first, last, pairing), strict=True)
        assert {start: last[n] for start, n in pairs if n < len(last)} == expected


@given(st.lists(st.sampled_from([*"()'\"#=<-.!x10 ", "and", "not ", "t.u", "ns", "16", "is_x"])))
def test_any_text_is_evaluated_or_refused_in_words(pieces):
    history = history_from_text([(0, "010")])
    try:
        condition = parse_condition("".join(pieces))
        found = evaluate(condition, dict.fromkeys(condition.signals, history), 0, 5)
    except GatewayError as error:
        outcome = str(error)
    else:
        outcome = len(found) <= 1
    assert outcome


@pytest.mark.parametrize(
    "text",
    [
        'v = x"2A"',
        'V == X"02a"',
        "v = 0x2A",
        "v = 16#2a#",
        "v = 8'h2A",
        "v = 8'd42",
        'v = "0010_1010"',
        'v = b"101010"',
        "v = 0b101010",
        "42 = v",
        "v = 00101010",
        'v = d"42"',
        "41.5 < unsigned(v) && !(v != 42)",
        "NOT(v /= 4.2e1)",
    ],
)
def test_spellings_of_one_condition(text):
    condition = parse_condition(text)
    history = history_from_text([(0, "00000000"), (3, "00101010"), (5, "0010101U")])
    found = evaluate(condition, dict.fromkeys(condition.signals, history), 0, 9)
    assert (found.starts.tolist(), found.ends.tolist()) == ([3], [5])


@pytest.mark.parametrize(
    ("text", "wording"),
    [
        ("v = ", "cannot be read at its end"),
        ("v = '1' v", "cannot be read at 'v'"),
        ("v = 1 v", "'1 v' is not a number"),
        ("__import__('os').system('x')", "not a bit or boolean"),
        ("1 = 1", "needs a signal"),
        ('v = "101"', "has 3 bits, but the signal has 8"),
        ('v = x"1FF"', "does not fit in 8 bits"),
        ('v = x"G"', "not a number in base 16"),
        ("v = 3 ns", "not a number"),
        ("v = idle", "neither a signal nor a value"),
        ("rising_edge(v)", r"use changed\(v\)"),
        ("(" * 33 + "v = 1" + ")" * 33, "32 levels"),
        ("v = 1 or " * 500 + "v = 1", "4000 characters"),
    ],
)
def test_a_wrong_condition_says_why(text, wording):
    def run():
        condition = parse_condition(text)
        history = history_from_text([(0, "00101010")])
        evaluate(condition, dict.fromkeys(condition.signals, history), 0, 9)

    with pytest.raises(GatewayError, match=wording):
        run()


@pytest.mark.parametrize(
    ("texts", "condition", "times"),
    [
        (["1", "32'h00000001", "{1}", "4'hX", "0"], "s = 1", [0]),
        (["1", "32'h00000001", "{1}", "4'hX", "0"], "s = 0", [4]),
        (["1", "32'h00000001", "{1}", "4'hX", "0"], "is_x(s)", [3]),
        (["4'd3", "4'hX", "4'b1101"], "s = -3", [2]),
        (["-1", "10"], "s > 9", [1]),
        (["IDLE", "BUSY"], "s = Busy", [1]),
        (["IDLE", "BUSY"], "s = done", []),
        (["FALSE", "TRUE"], "rising_edge(s)", [1]),
        (["1.5", "2"], "s > 1.75", [1]),
        (["{5 ns}", "{20 ns}"], "s >= 0.01 us", [1]),
    ],
)
def test_values_with_no_type_are_read_by_their_text(texts, condition, times):
    histories = {"s": history_from_text(list(enumerate(texts)))}
    assert evaluate(parse_condition(condition), histories, 0, 9).starts.tolist() == times


def test_a_vector_beside_a_signal_called_x_is_told_both_ways_to_mean_the_value():
    histories = {name: history_from_text([(0, "0101")]) for name in ("data", "x")}
    with pytest.raises(GatewayError, match=r'is_x\(data\) for any unknown bit, or "XXXX"'):
        evaluate(parse_condition("data = x"), histories, 0, 1)
