//! Merges pieces that clang and llc have compiled.

mod batch;

use std::fs;

use batch::{Batch, command, dump, front_end, merge, run};
use object::{Object, ObjectSection};
use wavesmith_dwarf::Section;

const SOURCE: &str = include_str!("kernels.hip");
const KERNELS: [&str; 3] = ["calls", "inlines", "shares"];

/// Every way to get a kernel gives the same, and so does every way to get all. Returns the latter.
fn check_batching(module: &str, kernels: &[&str]) -> Vec<Section> {
    let (all, data) = (Batch::new(module, kernels, 0), Batch::new(module, &[], 1));
    let singles: Vec<_> =
        (2..).zip(kernels).map(|(shift, &kernel)| Batch::new(module, &[kernel], shift)).collect();
    let check = |one: &[&Batch], other: &[&Batch], like: &Batch| {
        let [one, other] = [one, other].map(|batches| merge(batches, like).unwrap());
        if one != other {
            assert_eq!(dump(&one, "--all"), dump(&other, "--all"));
            panic!("the bytes differ");
        }
    };
    for single in &singles {
        let stale = all.narrowed(single);
        check(&[single], &[&stale], single);
        check(&[single, &data], &[&data, &stale], single);
    }
    let mut batches: Vec<_> = singles.iter().chain([&data]).collect();
    for _ in 0..2 {
        check(&batches, &[&all, &data], &all);
        batches.reverse();
    }
    merge(&batches, &all).unwrap()
}

fn count(text: &str, name: &str) -> usize {
    text.matches(&format!("DW_AT_name\t(\"{name}\")")).count()
}

#[test]
fn batching_does_not_show_and_nothing_is_said_twice() {
    for options in ["-O2 -g", "-O2 -gdwarf-4", "-O0 -g"] {
        let text = dump(&check_batching(&front_end(SOURCE, options), &KERNELS), "--debug-info");
        let once = ["kernels.hip", "library", "int", "Link<int>", "Link<float>", "Nested", "Local"];
        let also = ["both", "total", "tile", "limit", "deduced", "as<char>", "OnlyInSignature"];
        for name in once.into_iter().chain(also) {
            assert_eq!(count(&text, name), 1, "{name} with {options}:\n{text}");
        }
        assert_eq!(count(&text, "twin"), 2);
        assert_eq!(count(&text, "terms"), 2);
        // Those of `total` and `calls`.
        assert_eq!(text.matches("DW_OP_addr").count(), 2);
    }
}

#[test]
fn batching_does_not_show_in_line_tables_alone() {
    let sections = check_batching(&front_end(SOURCE, "-O2 -gline-tables-only"), &KERNELS);
    assert!(dump(&sections, "--debug-info").contains("DW_TAG_inlined_subroutine"));
}

#[test]
fn batching_does_not_show_in_unwind_tables() {
    let module = front_end(SOURCE, "-O2").replace("nounwind", "uwtable");
    let sections = check_batching(&module, &KERNELS);
    assert_eq!(sections.iter().map(|section| section.name).collect::<Vec<_>>(), [".eh_frame"]);
    let text = dump(&sections, "--eh-frame");
    assert_eq!((text.matches(" CIE").count(), text.matches(" FDE").count()), (1, 4), "{text}");
}

#[test]
fn a_module_without_debug_information_gives_nothing() {
    let batch = Batch::plain(&front_end(SOURCE, "-O2"));
    assert_eq!(merge(&[&batch], &batch).unwrap(), []);
}

#[test]
fn units_share_types_whichever_came_first() {
    let start = &SOURCE[..SOURCE.find("// One kernel").unwrap()];
    let start = start.replace("DEVICE int total = 4;", "");
    let folder = tempfile::tempdir().unwrap();
    for name in ["first", "second"] {
        let kernel =
            format!("KERNEL {name}(Link<int> *link) {{ link->next->value = link->get(); }}");
        let options = format!("-O2 -gdwarf-4 -fgpu-rdc -grecord-command-line -cuid={name}");
        let module = front_end(&format!("{start}{kernel}"), &options);
        fs::write(folder.path().join(name), module).unwrap();
    }
    let module = run(command("llvm-link-22 -S first second").current_dir(folder.path()), &[]);
    let sections = check_batching(str::from_utf8(&module).unwrap(), &["first", "second"]);
    let text = dump(&sections, "--debug-info");
    assert_eq!((count(&text, "kernels.hip"), count(&text, "Link<int>")), (2, 1), "{text}");
}

#[test]
fn positions_are_those_of_a_plain_compile() {
    for options in ["-O2 -g", "-O2 -gdwarf-4"] {
        let module = front_end(SOURCE, options);
        let (plain, mut batch) = (Batch::plain(&module), Batch::new(&module, &KERNELS, 7));
        batch.is_kept_whole = true;
        let [expected, restored] =
            [&plain, &batch].map(|each| dump(&merge(&[each], &batch).unwrap(), "--debug-line"));
        assert_eq!(expected, restored);
        assert_eq!(restored.contains("md5_checksum"), options == "-O2 -g");

        let original = run(&mut command("llvm-dwarfdump-22 --debug-line -"), &plain.object);
        let rows = |text: &str| -> Vec<String> {
            let rows =
                text.lines().filter(|line| line.starts_with("0x") && !line.contains("end_seq"));
            rows.map(|row| row["0x000000000001".len()..].to_owned()).collect()
        };
        let original = rows(str::from_utf8(&original).unwrap());
        assert!(rows(&restored).iter().all(|row| original.contains(row)));

        let text = dump(&merge(&[&batch], &batch).unwrap(), "--debug-info");
        let line = 1 + SOURCE.lines().position(|line| line.contains("[&]")).unwrap();
        for expected in [
            format!("apply<(lambda at kernels.hip:{line}:25)>"),
            format!("DW_AT_call_line\t({line})"),
            format!("DW_AT_decl_line\t({line})"),
            "DW_AT_call_column\t(19)".to_owned(),
            "DW_AT_decl_file\t(\"/source/kernels.hip\")".to_owned(),
            "DW_AT_comp_dir\t(\"/source\")".to_owned(),
        ] {
            assert!(text.contains(&expected), "{expected}:\n{text}");
        }
    }
}

#[test]
fn expressions_keep_their_base_types() {
    let batch = Batch::new(include_str!("conversion.ll"), &["widen"], 1);
    let text = dump(&merge(&[&batch], &batch).unwrap(), "--debug-info");
    let conversion =
        r#"DW_OP_convert \(\w+\) "DW_ATE_signed_32", DW_OP_convert \(\w+\) "DW_ATE_signed_64""#;
    assert!(regex::Regex::new(conversion).unwrap().is_match(&text), "{text}");
}

#[test]
fn deep_types_take_no_stack_and_no_more_room_than_with_llvm() {
    let mut source = SOURCE[..SOURCE.find("namespace").unwrap()].to_owned() + "struct T0 {};\n";
    for depth in 1..=1000 {
        source += &format!("struct T{depth} {{ T{} *next; int value; }};\n", depth - 1);
    }
    for name in KERNELS {
        source += &format!("KERNEL {name}(T1000 *deep) {{ deep->value = 1; }}\n");
    }
    let module = front_end(&source, "-O2 -g -fstandalone-debug");
    let (plain, batches) =
        (Batch::plain(&module), KERNELS.map(|each| Batch::new(&module, &[each], 1)));
    let merged = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(128 << 10);
        thread.spawn_scoped(scope, || merge(&batches.each_ref(), &plain)).unwrap().join()
    });
    let size: usize = merged.unwrap().unwrap().iter().map(|section| section.bytes.len()).sum();
    assert!(size.abs_diff(plain.debug_size()) < size / 20, "{size} {}", plain.debug_size());
}

#[test]
fn macros_are_refused() {
    let batch = Batch::plain(&front_end(SOURCE, "-O2 -g -fdebug-macro"));
    let error = merge(&[&batch], &batch).unwrap_err();
    assert!(error.to_string().contains(".debug_macro"), "{error}");
}

#[test]
fn damaged_entries_cause_no_panic() {
    let module = front_end(SOURCE, "-O2 -g");
    let (like, mut batch) = (Batch::plain(&module), Batch::plain(&module));
    let file = object::File::parse(&*like.object).unwrap();
    let (start, size) = file.section_by_name(".debug_info").unwrap().file_range().unwrap();
    for offset in (start..start + size).step_by(3) {
        batch.object[offset as usize] ^= 1 << (offset % 8);
        _ = merge(&[&batch], &like);
        batch.object[offset as usize] ^= 1 << (offset % 8);
    }
}
