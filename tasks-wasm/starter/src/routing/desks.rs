//! The desks, and the wordings of their tickets.

pub struct Desk {
    pub name: &'static str,
    pub handles: &'static str,
    /// One on each line. `{item}` stands for the goods.
    pub wordings: &'static str,
}

pub const DESKS: [Desk; 6] = [
    Desk {
        name: "Amber",
        handles: "payments",
        wordings: "\
I was charged twice for my {item}.
The bill for my {item} is too high.
You charged my card extra for the {item}.
I paid too much for my {item}.
The invoice for my {item} has the wrong price.
My payment for the {item} was taken twice.
There is a fee on my {item} bill that I never agreed to.
The discount was not taken off my {item}.
I need a receipt for what I paid for the {item}.
My card was declined when I paid for the {item}.
You added tax to the {item} two times.
The {item} cost more at checkout than on the shelf.
Money left my bank twice for one {item}.
I want to pay for the {item} in instalments.
My voucher was not counted towards the {item}.
You billed me in the wrong currency for the {item}.
I got a payment reminder, but the {item} is paid for.
Please send the invoice for the {item} again.
Why is there interest on my {item} payments?
My bank shows a strange charge for a {item}.
The deposit for the {item} was never paid back.
I was billed for two, but I bought one {item}.
Can I pay for the {item} by bank transfer?
The direct debit for my {item} went out early.
You owe me change from the {item} purchase.
My gift card did not cover the {item} as it should.
The total on the {item} receipt does not add up.
I am still being charged monthly for the {item}.
You promised ten percent off the {item}, and I paid in full.
Please move the {item} payment to my other card.
The late fee on my {item} is unfair.
I overpaid for the {item} by twenty dollars.
My cheque for the {item} has not been cashed.
The {item} invoice needs my company's tax number.
How much do I still owe on the {item}?
My coupon code was rejected when I paid for the {item}.
The price of the {item} went up after I had paid.
I was charged for a {item} that I only looked at.
Your payment page took my money for the {item} three times.
The cashback for my {item} is missing from my statement.",
    },
    Desk {
        name: "Jade",
        handles: "deliveries",
        wordings: "\
My {item} has not arrived yet.
The courier lost my {item}.
The delivery of my {item} is late.
My {item} was delivered to the wrong house.
I am still waiting for my {item} to arrive.
The parcel with my {item} never came.
Tracking says that my {item} has been at the depot for a week.
When will my {item} be shipped?
The driver left my {item} with a stranger.
Please send my {item} to my new address.
I missed the van that brought my {item}.
My {item} is stuck in customs.
The tracking number for my {item} shows nothing.
Can my {item} come on Saturday?
It says delivered, but there is no {item} at my door.
My {item} went to another city.
I waited in all day, and nobody brought the {item}.
The postman took my {item} back with him.
Has my {item} left the warehouse?
My {item} was due on Monday, and it is Friday.
I cannot find my {item} at the pickup point.
The carrier keeps putting off my {item}.
Please leave the {item} with my neighbour.
Where is my {item} now?
My {item} was sent back to you before it reached me.
Can you ship the {item} any faster?
The driver could not find my street with the {item}.
I got somebody else's parcel and not my {item}.
The {item} has been in transit for a month.
I need a different time slot for the {item} to come.
My {item} was left out on the pavement.
The shipping label on my {item} has the wrong town.
Nobody rang the bell when the {item} was brought.
The locker that should hold my {item} is empty.
My {item} has still not been dispatched.
Which courier is bringing my {item}?
The lorry with my {item} never turned up.
Two weeks on, there is no sign of my {item} in the post.
Can the {item} be dropped off at my office?
My {item} is out for delivery for the third day running.",
    },
    Desk {
        name: "Onyx",
        handles: "faulty goods",
        wordings: "\
My {item} is broken.
My {item} stopped working.
There is a crack in my {item}.
My {item} will not turn on.
A part broke off my {item}.
My {item} makes a noise and does not work.
Smoke came out of my {item}.
The button on my {item} is stuck.
My {item} gets far too hot.
The {item} switches itself off every few minutes.
The cable of my {item} is frayed.
My {item} died after two days.
Something rattles inside my {item}.
The {item} smells of burning.
My {item} gave me an electric shock.
The light on my {item} flickers and goes out.
The casing of my {item} has split.
My {item} has a defect, and needs a repair.
Sparks flew from my {item}.
The {item} fell apart in my hands.
My {item} blows the fuse each time.
The switch on my {item} does nothing.
My {item} only works now and then.
A screw came loose, and now the {item} wobbles.
The {item} is rusting already.
My {item} is dented and does not run.
The plug of my {item} melted.
My new {item} is faulty.
The {item} buzzes loudly and then cuts out.
The handle snapped off my {item}.
My {item} freezes and has to be unplugged.
The {item} has lost all its power.
Can you mend my {item}? It is damaged.
The dial on my {item} spins without effect.
My {item} failed on its first use.
There is a loose wire in my {item}.
The {item} jams whenever I use it.
My {item} shows an error and will not start.
The motor in my {item} has burnt out.
My {item} is malfunctioning again.",
    },
    Desk {
        name: "Pearl",
        handles: "accounts",
        wordings: "\
I cannot log in to review my {item}.
I forgot the password for my {item} account.
My account was locked after I viewed a {item}.
The login page fails when I look up my {item}.
I need a new password to register my {item}.
I cannot sign in to see my {item}.
Please change the email on the profile that has my {item}.
Someone hacked the account that I used for the {item}.
The reset link never works when I want to see my {item}.
I forgot the username that I chose when I got the {item}.
Please delete my profile, now that I have the {item}.
The site logs me out whenever I open the {item} page.
I get no sign-in code when I check on my {item}.
I have two accounts, and the {item} is in the old one.
My name is misspelt in the profile with my {item}.
How do I set up an account for my {item}?
The app says that my password is wrong when I add a {item}.
My membership was suspended after I rated a {item}.
I want two-step login before I register the {item}.
I am locked out, and cannot save a {item} to my list.
Please merge my two logins, as one has the {item}.
The security question stops me from reaching my {item}.
My profile vanished along with my {item} wish list.
I cannot verify my email to register the {item}.
A stranger signed in as me and reviewed a {item}.
How do I change my username on my {item} review?
The sign-up form rejects me when I pick a {item}.
My session expires as soon as I click on a {item}.
I lost the phone number that unlocks my {item} account.
Please reopen the account that I closed after buying the {item}.
Your site does not recognise my login for the {item}.
I want to remove my personal details from the {item} account.
My wife needs her own login for our {item}.
The captcha blocks me from signing in to see the {item}.
My PIN for the {item} account is refused.
I never got the activation mail for my {item} profile.
Too many login attempts, it says, and I only want my {item}.
Please log me out of every device that shows my {item}.
My saved {item} disappeared when I changed my password.
I cannot open my account settings to add a {item}.",
    },
    Desk {
        name: "Coral",
        handles: "returns",
        wordings: "\
I want to send back my {item}, as I do not need it.
I changed my mind about the {item}.
Can I swap my {item} for another colour?
How do I return an unused {item}?
The {item} was a gift, and I already own one.
Please send me a return label for the {item}.
I would like to exchange the {item} for a bigger one.
The {item} works, but I do not like it.
Is it too late to give the {item} back?
I ordered the wrong {item} by mistake, and want to swap it.
The {item} does not fit my room, so please take it back.
Can I bring the {item} back to a branch?
I never opened the {item}, and wish to return it.
I prefer the other model to this {item}. Can we trade?
Do I need the box to return the {item}?
Please collect the {item}, which I no longer want.
I regret buying the {item}.
My trial of the {item} is over, and I am not keeping it.
Can I hand in the {item} for a smaller one?
The {item} is fine but too heavy for me, so it must go back.
What is your returns policy for a {item}?
I bought one {item} too many, and want to return it.
My son does not want the {item} that I got him.
I found that I have no use for the {item}. Take it back.
Where do I post an unwanted {item}?
The {item} clashes with my decor, so I want an exchange.
Could I trade the {item} for store credit?
I am within thirty days, and am returning the {item}.
Has my returned {item} been accepted?
I need a return number for the {item}.",
    },
    Desk {
        name: "Slate",
        handles: "advice before buying",
        wordings: "\
Which {item} would you recommend?
Do you have a {item} in stock?
Does the {item} come in blue?
How big is the {item} that you sell?
I am thinking of buying a {item}. Which is best?
What is the difference between your two {item} models?
Will you get a newer {item} soon?
Is the {item} suitable for a child?
Would the {item} work abroad, if I bought one?
Can I see the {item} in a showroom first?
How heavy is the {item} in your catalogue?
What is the {item} on your website made of?
Is there a quieter {item} than the one shown?
I need help to choose a {item}.
Do you sell a {item} for beginners?
How much power would that {item} use?
Which brand of {item} lasts longest?
Is the {item} on page nine any good?
Do you offer a portable {item}?
What features does your top {item} have?
Before I order, does the {item} include batteries?
Could you compare the basic {item} with the premium one?
I am shopping for a {item} for my mother. Any tips?
Is a {item} right for a small flat?
When will the {item} be back on sale?
Do you carry a waterproof {item}?
Which {item} do most people pick?
Can I try a {item} before I decide?
Are there reviews of the {item} that I could read?
What sizes does the {item} come in?",
    },
];
