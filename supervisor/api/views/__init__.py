"""What operations answer with. Scripts depend on these fields: add, but never rename."""

from .adoption import *
from .alerts import *
from .blame import *
from .cockpit import *
from .comparison import *
from .compiled import *
from .general import *
from .hosts import *
from .plans import *
from .pull_requests import *
from .recovery import *
from .runs import *
from .spending import *
from .work import *
