"""Gathers the performers of the actions that the screens share.

Each imports its forms only when it acts, so that the first frame does not wait for them.
"""

from typing import Any

from ..link import Link
from ..viewpoint import Viewpoint
from .command_orders import CommandOrders
from .errands import Errands
from .keyed import KeyedScreen
from .orders import Orders
from .pane_orders import PaneOrders
from .plan_orders import PlanOrders
from .start_orders import StartOrders
from .step_orders import StepOrders

ORDERS = (Orders, PaneOrders, StepOrders, PlanOrders, StartOrders, CommandOrders)


def every_order(screen: KeyedScreen[Any], link: Link, view: Viewpoint) -> tuple[Errands, ...]:
    return tuple(kind(screen, link, view) for kind in ORDERS)
