"""One step of gradient descent: forward, backward, and the optimizer's update of each parameter."""

from collections.abc import Mapping

from glassnet.checks import check_part
from glassnet.compute import Array, Expression, Program
from glassnet.nn.network import Network
from glassnet.nn.numerical import numerical_gradients
from glassnet.nn.optimizers import Optimizer
from glassnet.nn.parameters import Parameters
from glassnet.nn.running.visits import apply_equation
from glassnet.nn.running.workspace import Batch, Workspace
from glassnet.seeds import stream


class Descent:
    """A network under training, with all that the optimizer remembers: `moments` and `steps`.

    With `numerical`, gradients come from central differences in place of backpropagation.
    """

    def __init__(self, network: Network, optimizer: Optimizer, seed: int = 0, numerical: bool = False) -> None:
        check_part(optimizer, Optimizer)
        self.network, self.optimizer = network, optimizer
        self.moments = {name: Parameters(network.parameters.layout) for name in optimizer.moments}
        self.steps = 0
        self._first_key = int(stream(seed, "layers").integers(2**47))
        self._measured = Parameters(network.parameters.layout) if numerical else None
        self._lr = Program(network.dtype).buffer(())  # The compiled step reads the rate and its number from these.
        self._t = Program(network.dtype).buffer(())
        self.settings: dict[str, Array] = {}  # More such numbers, for an `update` that asks for them by name.
        self._workspaces: dict[tuple, tuple[Workspace, Array]] = {}

    def step(self, batch: Batch, lr: float) -> list[float]:
        """Updates the parameters. Gives the batch's loss and accuracy from before the update."""
        workspace, means = self._workspaces.get(batch.form) or self._prepare(batch)
        self.steps += 1
        self._lr[...], self._t[...] = lr, self.steps
        workspace.key[0] = key = self._first_key + self.steps
        if self._measured is not None:
            self._measured.update(numerical_gradients(self.network, batch, key))
        workspace.run(batch)
        return means.tolist()

    def _forward(self, batch: Batch) -> Workspace:
        return Workspace(self.network, batch, training=True, moments=len(self.moments))

    def _prepare(self, batch: Batch) -> tuple[Workspace, Array]:
        workspace = self._forward(batch)
        program, means = workspace.program, workspace.means()
        statistics = workspace.chain.statistics(t=program.wrap(self._t))
        if self._measured is not None:
            self._update(program, {name: program.wrap(gradient) for name, gradient in self._measured.items()})
        else:
            for gradients in workspace.chain.backward(workspace.dZ):
                self._update(program, gradients)
        for name, value in statistics.items():
            program.store([self.network.statistics[name]], [value])
        program.keep_only([means])
        self._workspaces[batch.form] = workspace, means
        return workspace, means

    def _update(self, program: Program, gradients: Mapping[str, Expression]) -> None:
        parameters, optimizer = self.network.parameters, self.optimizer
        lr, t = program.wrap(self._lr), program.wrap(self._t)
        for gradient in gradients.values():
            if gradient.reads(parameters.vector):
                program.array(gradient)  # It depends on parameters, so it is taken before any of them changes.
        for name, dW in gradients.items():
            W = program.wrap(parameters[name])
            if optimizer.weight_decay and W.ndim > 1:
                W, dW = apply_equation(program, optimizer, "decay", {"W": W, "dW": dW, "lr": lr}, [W.shape] * 2)
            moments = {moment: values[name] for moment, values in self.moments.items()}
            scope = {"W": W, "dW": dW, "lr": lr, "t": t}
            scope |= {key: program.wrap(each) for key, each in (self.settings | moments).items()}
            changed = [parameters[name], *moments.values()]
            program.store(changed, apply_equation(program, optimizer, "update", scope, [W.shape] * len(changed)))
