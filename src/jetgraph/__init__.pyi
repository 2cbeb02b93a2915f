from .batch import map_pictures as map_pictures
from .checking import Check as Check
from .checking import advise as advise
from .checking import check_examples as check_examples
from .comparison import compare as compare
from .diffusion import DiffusionSettings as DiffusionSettings
from .errors import InputError as InputError
from .example import Example as Example
from .formats import read_examples as read_examples
from .formats import write_landmarks as write_landmarks
from .gabor import GaborBank as GaborBank
from .gabor import gabor_jets as gabor_jets
from .gabor import gabor_transform as gabor_transform
from .gallery import Gallery as Gallery
from .model import Model as Model
from .report import show as show
from .results import Answer as Answer
from .results import Labeling as Labeling
from .results import Match as Match
from .solvers import LabelingProblem as LabelingProblem
from .solvers import Solution as Solution
from .solvers import SolverSettings as SolverSettings
from .solvers import read_problem as read_problem
from .solvers import solve as solve
from .warp import Warp as Warp

__version__: str
