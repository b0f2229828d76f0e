# What the host later runs or loads, relative to a project directory. The names are in protocol/src.

- {list: git-repository-places}
# The same places in each repository that lies deeper in the project. After a run, this entry also stands for
# subprojects, hard links and the other places that the worker may write.
- {target: "**/.git", follow: "repositories"}
- {list: project-places}
- {list: home-files}
