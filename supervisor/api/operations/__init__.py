"""Every operation, declared once. The CLI imports these on each call, so they stay light."""

# isort: off
from .general import *
from .tooling import *
from .runs import *
from .alerts import *
from .adoption import *
from .recovery import *
from .plans import *
from .steps import *
from .landing import *
from .blame import *
from .lifecycle import *
from .workflows import *
from .cockpit import *


from .verdicts import *
from .work import *
from .spending import *
from .hosts import *
