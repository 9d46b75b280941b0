from heeler.tui.dialogs.palette import Item, matching
from heeler.tui.state.overview import Key


def test_a_step_is_found_by_its_address():
    places = [("other", "tests"), ("checks", "more-tests"), ("checks", "tests")]
    items = [
        Item(Key("step", name, plan), name, f"Go to this step of {plan}.") for plan, name in places
    ]
    assert matching(items, "Checks/tests") == [items[2], items[1]]
