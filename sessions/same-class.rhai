// Lets two PHIs share a temporary only if it has the second one's class, and stops where it refuses.
fn allow_phi_reuse(temporary, result) {
    if temporary.class != result.class {
        print(`${result.name} is ${result.class}, but ${temporary.name} is ${temporary.class}`);
        stop();
    }
    temporary.class == result.class
}
