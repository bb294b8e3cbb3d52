"""What the results of every kind of model share: an optimum that is given, and a variance of ours."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from statsmodels.base.wrapper import populate_wrapper

from reportgen.data.sample import Array


class AtOptimum:
    """It goes before a statsmodels results class among a subclass's bases, which sets `covariance_root`."""

    wrapper: Any  # statsmodels' class that labels these results with pandas
    covariance_root: Array  # times its transpose, it is the covariance
    profile_limits: Callable[[float], Array] | None = None

    def describe_variance(self, name: str, t_df: int | None, dispersion: float, inverse_information: Array) -> None:
        self.normalized_cov_params, self.scale = inverse_information, dispersion
        self.cov_params_default = self.covariance_root @ self.covariance_root.T
        self.cov_type = "nonrobust" if name == "model" else name
        self.use_t = t_df is not None
        if t_df is not None:
            self.df_resid_inference = t_df

    def cov_params(self, r_matrix: Any = None, column: Any = None, scale: Any = None, **others: Any) -> Any:
        """The covariance of contrasts is formed from the root: R V R' cancels where columns are nearly aliased."""
        if r_matrix is None or column is not None or any(value is not None for value in others.values()):
            return super().cov_params(r_matrix, column, scale, **others)  # type: ignore[misc]
        root = np.asarray(r_matrix) @ self.covariance_root
        return root @ root.T

    def conf_int(self, alpha: float = 0.05) -> Array:
        """The report's own intervals: by profile likelihood, unless it uses Wald's."""
        if self.profile_limits:
            return self.profile_limits(alpha)
        return super().conf_int(alpha)  # type: ignore[misc]

    def with_names(self) -> Any:
        own_class: type = type(self)
        return _wrapper_for(own_class)(self)


@cache
def _wrapper_for(results: Any) -> Any:
    """statsmodels binds a wrapper's methods to one results class, so overriding them takes a wrapper of its own."""

    class Wrapper(results.wrapper):
        def __reduce__(self) -> tuple[Any, ...]:
            return AtOptimum.with_names, (self._results,)

    populate_wrapper(Wrapper, results)
    Wrapper.__name__ = Wrapper.__qualname__ = results.wrapper.__name__
    return Wrapper
