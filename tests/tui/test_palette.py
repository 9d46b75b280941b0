from heeler.tui.overview import Key
from heeler.tui.screens.palette import Item, matching


def test_a_step_is_found_by_its_address():
    places = [("other", "tests"), ("checks", "more-tests"), ("checks", "tests")]
    items = [
        Item(Key("step", name, plan), name, f"Go to this step of {plan}.") for plan, name in places
    ]
    assert matching(items, "Checks/tests") == [items[2], items[1]]
