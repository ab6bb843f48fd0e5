//! Precompiled headers. Whatever is edited, a build must be the same with and without them.

use super::*;

const PRELUDE: &str = r#"#pragma once
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
namespace old { struct Tag; }
using old::Tag;
"#;

const LIBRARY: &str = r#"#pragma once
#include <prelude.h>
#if __has_include(<extra/gain.h>)
#include <extra/gain.h>
#else
#define GAIN 2
#endif
template <class T> DEVICE T scaled(T x) { return x * GAIN + 101; }
inline DEVICE int masked(int x) { return x & 102; }
inline int on_host(int x) { return x + 103; }
struct Host { static int only() { return 1; } };
inline __attribute__((host, device)) int wrong_side() { return Host::only(); }
"#;

const MAIN: &str = r#"// Kernels.
#include <prelude.h>
#include "library.h"

KERNEL first(int *out) { *out = scaled(*out) + 104; }
KERNEL second(int *out) { *out = 105 /* device */; }
int caller(int x) { return on_host(x) * 106 /* host */; }
// end
"#;

struct Project {
    server: Server,
    flags: String,
}

impl Project {
    fn new(flags: &str) -> Self {
        let flags = format!("-O2 -Wall -MD -Iearly -isystem system {flags}");
        let project = Self { server: Server::start(), flags };
        for (name, text) in [("system/prelude.h", PRELUDE), ("library.h", LIBRARY), ("k.hip", MAIN)]
        {
            project.write(name, text);
        }
        project
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.server.folder().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[track_caller]
    fn edit(&self, name: &str, from: &str, to: &str) {
        edit(&self.server.folder().join(name), from, to);
    }

    /// Builds with and without the cache, and says whether that helped.
    #[track_caller]
    fn build(&self, status: i32) -> bool {
        let [(with, said), (without, _)] = ["1GiB", "0"].map(|size| {
            let mut command = launcher(&self.server, &self.flags);
            let said = command
                .env("WAVESMITH_CC_CACHE", size)
                .env("WAVESMITH_VERBOSE", "1")
                .run()
                .exited(status)
                .stderr;
            assert_eq!(fall_backs(&said), [""; 0]);
            let files = (status == 0).then(|| ["k.o", "k.d"].map(|name| take(&self.server, name)));
            ((said.split("wavesmith: ").next().unwrap().to_owned(), files), said)
        });
        assert_eq!(with.0, without.0);
        assert!(with.1 == without.1, "the object or its dependencies differ");
        is_precompiled(&said)
    }

    #[track_caller]
    fn warm_up(&self) {
        assert!((0..5).any(|_| self.build(0)), "nothing is precompiled");
    }
}

#[test]
fn a_seeded_series_of_edits_gives_the_same_bytes() {
    for (seed, flags) in [(1, ""), (2, "-g"), (3, "-gline-tables-only -MMD")] {
        let (project, mut random) = (Project::new(flags), fastrand::Rng::with_seed(seed));
        assert_eq!([(); 3].map(|()| project.build(0)), [false, false, true]);
        let mut helped = 0;
        for step in 0..16 {
            let sum = format!("{step} + ");
            match random.u8(0..12) {
                0..4 => project.edit("k.hip", "104;", &format!("{sum}104;")),
                4 => project.edit("k.hip", "106 ", &format!("{sum}106 ")),
                5 => project.edit("k.hip", "/* device */", "+ masked(*out) /* device */"),
                6 => project.edit(
                    "k.hip",
                    "// end",
                    &format!("KERNEL k{step}() {{ int unused; }}\n// end"),
                ),
                7 => project.edit("k.hip", "// Kernels.", "\n// Kernels."),
                8 => project.edit("k.hip", "KERNEL second", "\nKERNEL second"),
                9 => project.edit("library.h", "101;", &format!("{sum}101;")),
                10 => project.edit("library.h", "103;", &format!("{sum}103;")),
                _ => project.edit("system/prelude.h", "using", "\nusing"),
            }
            helped += u32::from(project.build(0));
        }
        assert!(helped >= 4, "{flags}: {helped}");
    }
}

#[test]
fn a_header_that_comes_into_the_way_is_noticed() {
    let project = Project::new("");
    project.warm_up();
    project.write("early/extra/gain.h", "#define GAIN 7\n");
    project.warm_up();
    project
        .write("early/prelude.h", &format!("{PRELUDE}#define masked(x) 0\n#error found first\n"));
    project.build(1);
}

#[test]
fn what_a_precompiled_header_forgets_is_not_lost() {
    let project = Project::new("");
    let state = "static __attribute__((constant)) int table[4];\n\
                 static DEVICE int unread;\n\
                 inline void *address(bool which) { return which ? (void *)table : &unread; }\n";
    project.write("library.h", &format!("{LIBRARY}{state}"));
    project.edit("k.hip", "105", "table[*out]");
    // While the source itself names them, nothing is forgotten.
    project.edit("k.hip", "// end", "void *both[] = {table, &unread};");
    project.warm_up();
    project.edit("k.hip", "{table, &unread}", "{}");
    for _ in 0..3 {
        project.build(0);
    }

    let project = Project::new("");
    project.warm_up();
    project.edit("k.hip", "105", "wrong_side()");
    project.build(1);
}

#[test]
fn the_cache_keeps_to_its_size_and_survives_damage() {
    let project = Project::new("");
    let files = || {
        let all = walkdir::WalkDir::new(project.server.folder().join("cache/launcher/headers"));
        Vec::from_iter(
            all.into_iter().flatten().filter(|it| it.path().is_file()).map(|it| it.into_path()),
        )
    };
    let size = || files().iter().map(|file| file.metadata().unwrap().len()).sum::<u64>();
    project.warm_up();
    let limit = size() * 5 / 2;
    for extension in [Some("pch"), Some("manifest"), None] {
        for file in
            files().iter().filter(|file| file.extension().and_then(|it| it.to_str()) == extension)
        {
            let mut bytes = fs::read(file).unwrap();
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            fs::write(file, bytes).unwrap();
        }
        project.warm_up();
    }
    for variant in (0..4).flat_map(|variant| [variant; 2]) {
        let mut command = launcher(&project.server, &format!("{} -DV={variant}", project.flags));
        command.env("WAVESMITH_CC_CACHE", limit.to_string()).run().exited(0);
    }
    assert!((limit / 2..=limit).contains(&size()), "{} of {limit}", size());
}

#[test]
fn a_source_that_includes_itself_is_never_stale() {
    let project = Project::new("");
    let twice = "#include <prelude.h>\n#ifndef NAME\n#define NAME first\n#include \"k.hip\"\n\
                 #undef NAME\n#define NAME second\n#endif\nKERNEL NAME(int *out) { *out = 101; }\n";
    project.write("k.hip", twice);
    for number in 101..105 {
        project.build(0);
        project.edit("k.hip", &number.to_string(), &(number + 1).to_string());
    }
}
