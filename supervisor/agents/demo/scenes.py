"""What the demo agent does for each task that it knows."""

from typing import NamedTuple


class Scene(NamedTuple):
    thought: str
    files: dict[str, str]
    tests: str | None
    commit: str
    summary: str
    readme: str = ""
    """A line that it adds to the README before anything else."""
    otherwise: str | None = None
    """The file that it moves that line to, once it has asked whether it clashes."""
    renames: tuple[str, ...] = ()
    """The files in which `money` becomes `dollars`."""


def _feature(module: str, thought: str, source: str, checks: list[str], summary: str) -> Scene:
    tests = "".join(
        f"\n    def test_{number}(self):\n        self.assertEqual({check})\n"
        for number, check in enumerate(checks, 1)
    )
    head = f"import unittest\nfrom shop.{module} import *\n\nclass Test(unittest.TestCase):"
    files = {f"shop/{module}.py": source, f"tests/test_{module}.py": head + tests}
    return Scene(thought, files, f"tests.test_{module}", f"Add the {module}", summary)


SCENES = {
    "Add a catalog with prices in cents.": _feature(
        "catalog",
        "Everything else builds on prices, so they will be whole cents.",
        'PRICES = {"tea": 450, "mug": 1200}\n\ndef price(item):\n    return PRICES[item]\n',
        ['price("tea"), 450'],
        "catalog.price(item) gives cents.",
    ),
    "Add a cart that totals its items.": _feature(
        "cart",
        "The catalog is already on my branch. A cart maps items to counts.",
        "from .catalog import price\n\ndef total(cart):\n    return sum(\n"
        "        price(item) * count\n        for item, count in cart.items()\n    )\n",
        ["total({}), 0", 'total({"tea": 2}), 900', 'total({"tea": 1, "mug": 1}), 1650'],
        "cart.total({item: count}) gives cents.",
    )._replace(readme="A cart maps items to counts.\n"),
    "Add discount codes.": _feature(
        "discounts",
        "A code takes a percentage off. An unknown code takes nothing.",
        'CODES = {"WELCOME": 10}\n\ndef discounted(cents, code):\n'
        "    off = CODES.get(code, 0)\n    return cents * (100 - off) // 100\n",
        [
            'discounted(1000, "WELCOME"), 900',
            'discounted(1000, "NOPE"), 1000',
            'discounted(999, "WELCOME"), 899',
            "discounted(0, None), 0",
            "discounted(50, None), 50",
        ],
        "discounts.discounted(cents, code) rounds down.",
    )._replace(readme="WELCOME takes 10% off.\n", otherwise="DISCOUNTS.md"),
    "Format amounts for a receipt.": _feature(
        "receipt",
        "Cents become dollars only here, at the very edge.",
        'def money(cents):\n    return f"${cents / 100:,.2f}"\n',
        ['money(450), "$4.50"', 'money(123456), "$1,234.56"'],
        "receipt.money(cents) gives $1,234.56.",
    ),
    "Join the cart, discounts and receipt in a checkout.": _feature(
        "checkout",
        "Three branches were merged into mine, so I can use all of them.",
        "from .cart import total\nfrom .discounts import discounted\nfrom .receipt import money\n"
        "\ndef checkout(cart, code=None):\n    return money(discounted(total(cart), code))\n",
        ['checkout({"mug": 1}, "WELCOME"), "$10.80"'],
        "checkout.checkout(cart, code) gives the amount to pay.",
    ),
    "Rename money() to dollars().": Scene(
        "On my branch, only the receipt and its test use that name.",
        {},
        "tests.test_receipt",
        "Rename money to dollars",
        "receipt.money is now receipt.dollars.",
        renames=("shop/receipt.py", "tests/test_receipt.py"),
    ),
}

MEND = Scene(
    "One step renamed money() while another began to call it. I will use the new name.",
    {},
    "tests.test_checkout",
    "Call dollars in the checkout",
    "The checkout calls receipt.dollars.",
    renames=("shop/checkout.py",),
)


def improvised(run: str) -> Scene:
    """For any other task."""
    name = f"demo-{run}.md"
    return Scene(
        "I follow a script and cannot do this task, so I will commit a note instead.",
        {name: f"The scripted demo agent was here, as run {run}.\n"},
        None,
        "Add a note from the demo agent",
        f"I am scripted, and only committed {name}.",
    )
