surface: browser
name: profile
target: path
grants: ["try-read {target}", "use-tools read"]
carved-by: [filesystem.read]
closes: true
reach: credential
severity: critical
ability: read the browser profile {}
explanation: Opens the personal profiles of Chrome, Chromium, Edge, Brave and Firefox, from snap and Flatpak too.
fix: Remove the mount that shows it, and start the agent's browser with an empty profile.
example: deny profile
sieve: paths
declared-by: browser.profile

defaults:
  # User-data directories of personal browsers.

  # Chrome and Chromium: chromium/chromium, docs/user_data_dir.md
  - "~/.config/google-chrome"
  - "~/.config/google-chrome-beta"
  - "~/.config/google-chrome-unstable"
  - "~/.config/chromium"
  - "$XDG_CONFIG_HOME/google-chrome"
  - "$XDG_CONFIG_HOME/chromium"
  - "/mnt/c/Users/*/AppData/Local/Google/Chrome/User Data"
  # Chrome Canary
  - "~/.config/google-chrome-canary"
  # Chrome and Chromium as a snap or a Flatpak
  - "~/snap/chromium/common/chromium"
  - "~/.var/app/com.google.Chrome/config/google-chrome"
  - "~/.var/app/org.chromium.Chromium/config/chromium"

  # Edge, every channel
  - "~/.config/microsoft-edge*"
  - "~/.var/app/com.microsoft.Edge/config/microsoft-edge"
  - "/mnt/c/Users/*/AppData/Local/Microsoft/Edge/User Data"

  # Brave, every channel
  - "~/.config/BraveSoftware/Brave-Browser*"
  - "~/snap/brave/current/.config/BraveSoftware/Brave-Browser"
  - "~/.var/app/com.brave.Browser/config/BraveSoftware/Brave-Browser"
  - "/mnt/c/Users/*/AppData/Local/BraveSoftware/Brave-Browser/User Data"

  # Firefox, which puts new profiles under the XDG directory since version 147
  - "~/.mozilla/firefox"
  - "~/.config/mozilla/firefox"
  - "$XDG_CONFIG_HOME/mozilla/firefox"
  - "~/snap/firefox/common/.mozilla/firefox"
  - "~/snap/firefox/common/.config/mozilla/firefox"
  - "~/.var/app/org.mozilla.firefox/.mozilla/firefox"
  - "~/.var/app/org.mozilla.firefox/config/mozilla/firefox"
  - "/mnt/c/Users/*/AppData/Roaming/Mozilla/Firefox/Profiles"
