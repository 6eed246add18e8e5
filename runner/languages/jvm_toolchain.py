"""How `scar new` runs the tests of a Maven or Gradle project, and the image that they need."""

import datetime
import posixpath
import re
import shlex

from runner.languages.toolchain import ImageRecipe, ProjectFiles, Toolchain, copies, named, outermost
from runner.limits import MIB

_DECLARES_TEST = r"@(?:Parameterized|Repeated)?Test\b|extends TestCase\b"
_GRADLE_BUILDS = ("build.gradle", "build.gradle.kts")
_GRADLE_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_GRADLE_FILES = (*_GRADLE_BUILDS, *_GRADLE_SETTINGS, "gradle.properties", "libs.versions.toml")
_NO_CHORES = "-Drat.skip -Dcheckstyle.skip -Dspotless.check.skip -Djacoco.skip -Denforcer.skip"
_A_TEST = "public class ScarTest { public void testNothing() {} }"
_RESOLVE_ALL = (
    "allprojects { tasks.register('resolveAll') { doLast { "
    "configurations.findAll { it.canBeResolved }.each { it.resolvedConfiguration.lenientConfiguration.files } } } }"
)


def _top(tree: ProjectFiles, home: str) -> str:
    return outermost(home, lambda folder: any(folder + name in tree for name in ("pom.xml", *_GRADLE_SETTINGS)))


def _command(tree: ProjectFiles, home: str, tests: list[str]) -> str | None:
    files = [path for path in tests if re.search(_DECLARES_TEST, tree.text(home + path))]
    classes = sorted({posixpath.basename(path).partition(".")[0] for path in files})
    if not classes:
        return None
    if f"{home}pom.xml" in tree:
        return _maven_command(home.removeprefix(_top(tree, home)), classes)
    if any(home + name in tree for name in _GRADLE_BUILDS):
        return "gradle --offline --no-daemon test " + " ".join(f"--tests {shlex.quote(name)}" for name in classes)
    return None


def _maven_command(module: str, classes: list[str]) -> str:
    """Runs from the module's folder, and builds the modules that it depends on too."""
    reactor = f" -f {'../' * module.count('/')}pom.xml -pl {shlex.quote(module.rstrip('/'))} -am" if module else ""
    if_none = "-DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false"
    return f"mvn -o -B -q{reactor} test {_NO_CHORES} {if_none} {shlex.quote('-Dtest=' + ','.join(classes))}"


def _image(tree: ProjectFiles, home: str, date: datetime.date) -> ImageRecipe:
    top = _top(tree, home)
    if f"{home}pom.xml" not in tree:
        return _gradle_image(tree, top)
    # Surefire fetches what runs the tests only once it has a test to run.
    tests = shlex.quote(f"{home.removeprefix(top)}src/test/java")
    steps = (
        "WORKDIR /deps",
        f"RUN mkdir -p {tests} && echo {shlex.quote(_A_TEST)} > {tests}/ScarTest.java \\\n"
        f"    && mvn -B -q -Dmaven.repo.local=/m2 test {_NO_CHORES} -Dmaven.test.failure.ignore \\\n"
        "    && chmod -R a+rX /m2",
    )
    files = copies(tree, top, named(tree, top, "pom.xml"))
    repository = 'cp -rs /m2 /tmp/m2 && export MAVEN_OPTS="-Dmaven.repo.local=/tmp/m2"'
    return ImageRecipe("maven:3-eclipse-temurin-17", steps, files, (repository,), "maven default-jdk-headless")


def _gradle_image(tree: ProjectFiles, top: str) -> ImageRecipe:
    version = re.search(r"gradle-(\d+\.\d+)", tree.text(f"{top}gradle/wrapper/gradle-wrapper.properties"))
    steps = (
        "USER 0",
        "WORKDIR /deps",
        f"RUN echo {shlex.quote(_RESOLVE_ALL)} > /tmp/all.gradle \\\n"
        "    && gradle --no-daemon -g /gradle -I /tmp/all.gradle resolveAll && chmod -R a+rX /gradle",
    )
    cache = "export GRADLE_USER_HOME=/tmp/gradle GRADLE_RO_DEP_CACHE=/gradle/caches"
    files = copies(tree, top, named(tree, top, *_GRADLE_FILES))
    return ImageRecipe(f"gradle:{version[1] if version else 8}-jdk17", steps, files, (cache,))


TOOLCHAIN = Toolchain(
    endings=(".java", ".kt"),
    manifests=("pom.xml", *_GRADLE_BUILDS),
    build_files=("pom.xml", *_GRADLE_FILES, "gradle-wrapper.properties"),
    command=_command,
    declares_test=_DECLARES_TEST,
    image=_image,
    memory=2048 * MIB,
)
