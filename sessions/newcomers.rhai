// Counts new registers. With no `clone_register`, it hears a clone as a new register too.
fn init() {
    this.count = 0;
}

fn new_register(reg) {
    this.count += 1;
    print(`a new ${reg.class}: ${reg.name}`);
}

fn summary() {
    `new registers: ${this.count}`
}
