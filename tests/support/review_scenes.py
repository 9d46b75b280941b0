"""A scene with work to review: its changes, a comment, and where its time went."""

from heeler.supervisor.api import operations, views
from heeler.supervisor.model.review import Comment, FileDiff, Stretch
from heeler.supervisor.model.steps import Evidence
from support import scenes
from support.scenes import ago, handoff, step

PATCH = """\
@@ -1,7 +1,11 @@
 from .models import Order
 
 
 def create(cart: Cart) -> Order:
-    total = sum(item.price for item in cart)
+    \"\"\"Place an order.\"\"\"
+    if not cart:
+        raise Unprocessable("The cart is empty.", status=422)
+
+    total = sum(item.price * item.count for item in cart)
     # Tax is added at checkout.
     return Order(total=total)
"""  # noqa: W293

API = ("checkout/api",)
FILES = [
    FileDiff(path="orders/api.py", patch=PATCH, added=5, removed=1, authors=API),
    FileDiff(
        path="docs/orders.md",
        was="docs/cart.md",
        patch="@@ -1 +1 @@\n-# Cart\n+# Orders\n",
        added=1,
        removed=1,
        authors=API,
    ),
    FileDiff(path="web/logo.png", patch="", added=None, removed=None, authors=API),
]
COMMENT = Comment(
    id="c1", to=API[0], path="orders/api.py", line=6, code="    if not cart:", text="Log this too."
)
TIMES = {
    "schema": [Stretch("preparing", ago(900), ago(880)), Stretch("working", ago(880), ago(700))],
    "api": [
        Stretch("working", ago(700), ago(500)),
        Stretch("waiting for you", ago(500), ago(420)),
        Stretch("working", ago(420), ago(200)),
        Stretch("verifying", ago(200), ago(120)),
    ],
    "ok": [Stretch("waiting for you", ago(120))],
}
PROPOSAL = "# Plan\nAdd POST /orders.\n\n# Commands\n$ pytest tests/api\n\n# Constraints\nNone."


def cockpit(answers=None, *, comments=(COMMENT,), **gate):
    passed = Evidence(
        command="pytest tests/api", exit_code=0, output="12 passed", commit="a" * 40, seconds=80
    )
    done = {"handoff": handoff("An empty cart now gets 422."), "evidence": (passed,)}
    steps = [
        step("schema", "verified", opened=ago(900), closed=ago(700), handoff=handoff("Added it.")),
        step("api", "done", ["schema"], opened=ago(700), closed=ago(120), **done),
        step("ok", "ready", ["api"], kind="gate", **gate or {"title": "Is the API right?"}),
    ]
    usual = {
        operations.Changes: views.ChangesView(files=FILES),
        operations.Comments: views.CommentList(comments=[*comments]),
        operations.Timeline: views.TimelineView(rows=TIMES),
    }
    return scenes.cockpit(scenes.update([], [scenes.plan(steps)]), answers=usual | (answers or {}))
