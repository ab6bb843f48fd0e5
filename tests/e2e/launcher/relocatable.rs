//! The link of `-fgpu-rdc`.

use super::*;

const FLAGS: &str =
    "-O3 -fgpu-rdc -nogpuinc -nogpulib -fPIC --offload-arch=gfx90a:xnack- --offload-arch=gfx1100";
const USER: &str = r#"
extern __attribute__((device)) int counter;
__attribute__((device)) int twice(int);
KERNEL doubles(int *out) { *out = twice(*out) + counter; }
KERNEL triples(int *out) { *out *= 3; }
"#;

#[test]
fn the_link_is_cached_by_kernel_under_both_drivers() {
    for driver in ["", "--offload-new-driver"] {
        let server = with_source("__attribute__((device)) int twice(int x) { return 2 * x; }");
        let prelude = &SOURCE[..SOURCE.find("__attribute__((device)) int counter").unwrap()];
        fs::write(server.folder().join("user.hip"), format!("{prelude}{USER}")).unwrap();
        let run = |launcher: &[&str], flags: &str| {
            let words = [FLAGS, driver, flags].into_iter().flat_map(str::split_whitespace);
            let mut command = server.wavesmith(["cc"].iter().chain(launcher));
            command.arg(CLANG).args(words).env("WAVESMITH_STRICT", "1").run()
        };
        let link = "--hip-link -no-hip-rt -shared -fuse-ld=lld user.o libk.a -o linked";
        let said = run(&[], "-c k.hip user.hip").exited(0).stderr;
        assert!(fall_backs(&said).iter().any(|line| line.contains("`-fgpu-rdc`")), "{said}");
        Command::new("llvm-ar-22")
            .args(["rc", "libk.a", "k.o"])
            .current_dir(server.folder())
            .run()
            .exited(0);

        // Under `env`, the command is left to the compiler.
        let [expected, found] = [&["env"][..], &[]].map(|launcher| {
            let said = run(launcher, link).exited(0).stderr;
            assert_eq!(fall_backs(&said).is_empty(), launcher.is_empty(), "{said}");
            let linked = take(&server, "linked");
            let names = |code: &[u8]| {
                Vec::from_iter(exported_symbols(code).into_iter().filter(|it| !it.contains("cuid")))
            };
            let code = entries(&linked).into_iter().filter(|(_, code)| !code.is_empty());
            let calls = instructions(&linked).matches("s_swappc").count();
            (Vec::from_iter(code.map(|(id, code)| (id, names(&code)))), calls)
        });
        assert_eq!(found, expected, "{driver}");
        assert_eq!(server.status().requests, 2);

        edit(&server.folder().join("user.hip"), "*= 3", "*= 5");
        run(&[], "-c user.hip").exited(0);
        let before = server.status().units_compiled;
        run(&[], link).exited(0);
        assert_eq!(server.status().units_compiled - before, 2, "{driver}");

        let undefined = run(&[], &link.replace("libk.a", "")).exited(1);
        assert!(undefined.stderr.contains("error[undefined-symbol]"), "{}", undefined.stderr);
    }
}
