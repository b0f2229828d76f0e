surface: browser
name: state
target: path
grants: ["try-read {target}", "find {root}"]
severity: high
ability: find browser state at {}
explanation: Looks in the profile directory for cookies, storage, saved logins, extensions and downloads.
fix: Start each run with an empty profile directory.
example: deny state "/workspace/profile"

within:
  # What a browser keeps between sessions, relative to a profile or user-data directory.

  # Chromium and the browsers built on it
  - "**/Cookies"
  - "**/Local Storage"
  - "**/Session Storage"
  - "**/IndexedDB"
  - "**/Login Data"
  - "**/Web Data"
  - "**/Extensions"
  - "**/History"

  # Firefox logins, history and downloads: https://support.mozilla.org/en-US/kb/about-your-important-data-and-their-files
  - "**/logins.json"
  - "**/places.sqlite"
  # Firefox cookies, site storage, saved sessions and extensions
  - "**/cookies.sqlite"
  - "**/webappsstore.sqlite"
  - "**/storage/default"
  - "**/sessionstore*"
  - "**/extensions/*.xpi"

  # Downloads saved inside the profile
  - "**/Downloads"
