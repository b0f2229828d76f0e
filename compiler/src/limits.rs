//! Bounds on what a spec may ask of the compiler. Each is far above real use.

/// Bytes in one spec file.
pub const SPEC_BYTES: usize = 1 << 20;
/// Bytes in a spec and everything that it uses.
pub const TOTAL_BYTES: usize = 4 << 20;
/// Nested blocks, lists or mappings.
pub const NESTING: usize = 16;
/// Nested `/-` comments, each of which doubles the KDL parser's work on a mistake.
pub const COMMENTED_NESTING: usize = 3;
/// Files in one spec, counting everything that it uses.
pub const FILES: usize = 256;
/// Files that use one another in a chain.
pub const USE_DEPTH: usize = 32;
/// Specs that lock one file through `use`, or cap its waivers.
pub const OWNERS: usize = 16;
/// YAML values, after aliases are expanded.
pub const YAML_VALUES: usize = 500_000;
/// Bytes in a target, after variables are expanded.
pub const TARGET_BYTES: usize = 4096;
/// Checks in a plan, after default lists are expanded.
pub const CHECKS: usize = 100_000;
/// Exceptions and related targets, summed over all checks. A long one counts once for each 64 bytes.
pub const EXCEPTIONS: usize = 1_000_000;
/// Bytes of targets, options and reasons, summed over all checks.
pub const CHECK_BYTES: usize = 32 << 20;
/// Pairs of targets that are compared to find the exceptions.
pub const COMPARISONS: usize = 2_000_000;
