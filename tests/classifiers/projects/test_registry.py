import pytest

from classifiers.projects.registry import (
    all_projects,
    main_project,
    project_named,
    project_of_module,
    project_spelled,
    references_for,
)


def test_a_project_is_found_by_name_companion_module_and_spelling():
    assert project_named("Scikit_Learn") is project_of_module("sklearn.svm") is project_spelled("SKLearn")
    assert project_named("jaxlib") is project_spelled("jnp") is project_named("jax")
    assert project_spelled("loss") is None


def test_a_package_with_no_profile_gets_a_default_that_is_not_on_the_allow_list():
    project = project_named("Some_Library")
    assert (project.name, project.modules, project.is_allowed) == ("some-library", ("some_library",), False)
    assert project_of_module("OpenGL.GL").modules == ("OpenGL",)


@pytest.mark.parametrize(
    ("modules", "name"),
    [(["numpy", "jax", "flax"], "flax"), (["jax", "chex"], "jax"), (["os", "numpy", "mine"], "mine")],
)
def test_the_highest_import_is_the_main_project(modules, name):
    assert main_project(modules).name == name


def test_neither_a_project_nor_its_framework_is_its_own_reference():
    names = {project.name for project in references_for(project_named("torchvision"))}
    assert "numpy" in names
    assert "torch" not in names


def test_profiles_name_only_known_projects_and_share_no_module():
    projects = all_projects()
    assert {name for each in projects for name in (each.framework, *each.needs)} <= {each.name for each in projects}
    modules = [module for each in projects for module in each.modules]
    assert len(modules) == len(set(modules))
